#include "ops/library.h"
#include "ops/rows.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

using Gradients = std::vector<std::optional<Tensor>>;

Tensor sum_of(const Rows& rows, std::string name, const Element& element) {
  return rows.reduce(std::move(name),
                     [&](const Indices& at, const Axes& k) { return sum(element(at), k); });
}

/// The stages of a softmax, short of its division.
struct Exponentials {
  Tensor peak;
  Tensor values;
  Tensor total;
};

/// If the input is `masked`, a row of minus infinities gives zeros, and otherwise NaN.
Exponentials exponentials(const Call& call, const Tensor& input, const Rows& rows,
                          bool masked = false) {
  const Element x = wide_elements(input);
  const Tensor peak = rows.reduce(call.name("peak"), [&](const Indices& at, const Axes& k) {
    const Expr greatest = max(x(at), k);
    return masked ? select(greatest == min_value(greatest.dtype()), 0, greatest) : greatest;
  });
  const Tensor values = tabulate(input.shape(), call.name("exp"), [&](const Indices& at) {
    return exp(x(at) - rows.read(peak, at));
  });
  return {peak, values, sum_of(rows, call.name("total"), wide_elements(values))};
}

Rows softmax_rows(const Call& call) {
  const Tensor& x = call.input(0);
  return {x.shape(), dimensions(call.integers("axis"), x.rank())};
}

Tensors softmax(const Call& call) {
  const Tensor& x = call.input(0);
  const Rows rows = softmax_rows(call);
  const Exponentials e = exponentials(call, x, rows);
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    return cast(e.values(at) / rows.read(e.total, at), x.dtype());
  })};
}

Tensors log_softmax(const Call& call) {
  const Tensor& x = call.input(0);
  const Rows rows = softmax_rows(call);
  const Exponentials e = exponentials(call, x, rows);
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    return cast(widened(x(at)) - rows.read(e.peak, at) - log(rows.read(e.total, at)), x.dtype());
  })};
}

/// The peak cancels, so the gradient needs only the result and one reduction. A row of NaN that the
/// objective does not use gets zeros, as it does in a derived gradient.
Gradients softmax_gradient(const Call& call, const Tensors& results, const Tensors& gradients) {
  const Rows rows = softmax_rows(call);
  const Element y = wide_elements(results[0]);
  const Element dy = wide_elements(gradients[0]);
  const Tensor dot =
      sum_of(rows, call.name("dot"), [&](const Indices& at) { return dy(at) * y(at); });
  const Tensor use = sum_of(rows, call.name("use"), [&](const Indices& at) { return abs(dy(at)); });
  return {tabulate(results[0].shape(), call.name("gradient"), [&](const Indices& at) {
    // Where `y` is a number the product stays, or its own slope in `dy` would be lost at 0.
    const Expr is_dropped = rows.read(use, at) == 0 && isnan(rows.read(dot, at));
    return cast(select(is_dropped, 0, y(at) * (dy(at) - rows.read(dot, at))), results[0].dtype());
  })};
}

Tensor attention_scores(const Call& call, const Shape& batch, DType dtype) {
  const Tensor& query = call.input(0);
  const Tensor& key = call.input(1);
  const Axis k = axis(query.shape().back(), "k");
  const Shape shape = joined(batch, {query.shape().end()[-2], key.shape().end()[-2]});
  return tabulate(shape, call.name("scores"), [&](const Indices& at) {
    const Indices head = part_of(at, 0, -2);
    const Expr& i = at.end()[-2];
    const Expr& j = at.back();
    Expr score = sum(widened(read_broadcast(query, head, {i, k}), dtype) *
                         widened(read_broadcast(key, head, {j, k}), dtype),
                     k);
    score = score * (call.has("scale") ? call.number("scale") : rsqrt(widened(k.hi(), dtype)));
    const Expr hidden = min_value(score.dtype());
    if (call.inputs().size() > 3) {
      require_broadcasts(call, call.input(3), shape);
      const Expr mask = read_broadcast(call.input(3), at);
      score = mask.dtype() == Bool ? select(mask, score, hidden) : score + widened(mask, dtype);
    }
    return call.flag("causal") ? select(j <= i, score, hidden) : score;
  });
}

Tensors attention(const Call& call) {
  const Tensors operands(call.inputs().begin(), call.inputs().begin() + 3);
  for (const Tensor& operand : operands) {
    expect_float(operand);
    expect_rank_at_least(operand, 2);
  }
  const Tensor& value = operands[2];
  require_same_extent(call, operands[0], -1, operands[1], -1);
  require_same_extent(call, operands[1], -2, value, -2);

  const DType dtype = common_type(operands);
  const Tensor scores = attention_scores(call, broadcast_shape(call, operands, 2), dtype);
  const int last = scores.rank() - 1;
  const Rows rows(scores.shape(), {last});
  const Exponentials e = exponentials(call, scores, rows, call.inputs().size() > 3);
  const Axis k = axis(scores.shape().back(), "k");
  const Shape shape = with(scores.shape(), last, value.shape().back());
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    const Expr seen = widened(read_broadcast(value, part_of(at, 0, -2), {k, at.back()}), dtype);
    // A query that sees no key has the total 0. Over infinity, its result and its slopes are 0.
    const Expr total = rows.read(e.total, at);
    const Expr divisor = select(total == 0, max_value(total.dtype()), total);
    return cast(sum(e.values(with(at, last, k)) * seen, k) / divisor, dtype);
  })};
}

/// Rotates pairs of features by their angles. Feature `f` pairs with `f + pairs`, or with its
/// neighbour if they are interleaved.
Tensors rotary_embedding(const Call& call) {
  const Tensor& x = call.input(0);
  const Element feature = wide_elements(x);
  expect_rank_at_least(x, 1);
  const int last = x.rank() - 1;
  expect_rank_at_least(call.input(1), 1);
  const Expr& pairs = call.input(1).shape().back();
  call.require(2 * pairs <= x.shape().back(), "there are {} angles, but only {} features",
               {pairs, x.shape().back()});
  for (const std::size_t i : {1, 2})
    require_broadcasts(call, call.input(i), with(x.shape(), last, pairs));
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    const Expr& f = at.back();
    const auto turned = [&](const Expr& pair, const Expr& partner, int sign) {
      const auto of_angle = [&](std::size_t i) {
        return widened(read_broadcast(call.input(i), with(at, last, pair)), x.dtype());
      };
      const Expr across = feature(with(at, last, partner)) * of_angle(2);
      return feature(at) * of_angle(1) + (sign < 0 ? -across : across);
    };
    const Expr value =
        call.flag("interleaved")
            ? select(f % 2 == 0, turned(floordiv(f, 2), f + 1, -1),
                     turned(floordiv(f, 2), f - 1, 1))
            : select(f < pairs, turned(f, f + pairs, -1), turned(f - pairs, f - pairs, 1));
    return cast(select(f < 2 * pairs, value, feature(at)), x.dtype());
  })};
}

}  // namespace

std::vector<Operator> softmax_operators() {
  return {
      {"softmax",
       "exp(x) over its sum along the given axes.",
       {"x"},
       {{"axis", Kind::Integers, -1}},
       softmax,
       softmax_gradient},
      {"log_softmax",
       "The logarithm of softmax.",
       {"x"},
       {{"axis", Kind::Integers, -1}},
       log_softmax},
      {"attention",
       "Scaled dot-product attention. A bool mask keeps where true; a float mask is added.",
       {"query", "key", "value", "mask?"},
       {{"scale", Kind::Number, none()}, {"causal", Kind::Flag, false}},
       attention},
      {"rotary_embedding",
       "Turns pairs of the last axis by angles whose cos and sin broadcast to them.",
       {"x", "cos", "sin"},
       {{"interleaved", Kind::Flag, false}},
       rotary_embedding},
  };
}

}  // namespace texc::ops
