#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/rows.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

using Element = std::function<Expr(const Indices&)>;
using Gradients = std::vector<std::optional<Tensor>>;

Element wide_elements(const Tensor& x) {
  expect_float(x);
  return [x](const Indices& at) { return widened(x(at)); };
}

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

Exponentials exponentials(const Call& call, const Tensor& input, const Rows& rows) {
  const Element x = wide_elements(input);
  const Tensor peak = rows.reduce(call.name("peak"),
                                  [&](const Indices& at, const Axes& k) { return max(x(at), k); });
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

/// The peak cancels, so the gradient needs only the result and one reduction.
Gradients softmax_gradient(const Call& call, const Tensors& results, const Tensors& gradients) {
  const Rows rows = softmax_rows(call);
  const Element y = wide_elements(results[0]);
  const Element dy = wide_elements(gradients[0]);
  const Tensor dot =
      sum_of(rows, call.name("dot"), [&](const Indices& at) { return dy(at) * y(at); });
  return {tabulate(results[0].shape(), call.name("gradient"), [&](const Indices& at) {
    return cast(y(at) * (dy(at) - rows.read(dot, at)), results[0].dtype());
  })};
}

/// Each row of `input` over its root mean square; if `centered`, less its mean first.
Element standardized(const Call& call, const Tensor& input, int first_dimension, bool centered) {
  const int rank = input.rank();
  const Rows rows(input.shape(), dimensions(axis_range(first_dimension, rank), rank));
  Element x = wide_elements(input);
  const DType dtype = ir::accumulator_type(input.dtype());
  if (centered) {
    const Tensor mean = rows.reduce(call.name("mean"), [&](const Indices& at, const Axes& k) {
      return mean_of(sum(x(at), k), rows.length(), dtype);
    });
    x = wide_elements(tabulate(input.shape(), call.name("centered"),
                               [&](const Indices& at) { return x(at) - rows.read(mean, at); }));
  }
  const Tensor factor = rows.reduce(call.name("factor"), [&](const Indices& at, const Axes& k) {
    return rsqrt(mean_of(sum(x(at) * x(at), k), rows.length(), dtype) + call.number("epsilon"));
  });
  return [=](const Indices& at) { return x(at) * rows.read(factor, at); };
}

/// The result of a norm: `normalized`, times input 1 and plus input 2 where those are given.
Tensors affine(const Call& call, const Element& normalized,
               const std::function<Expr(const Tensor&, const Indices&)>& read) {
  const Tensor& x = call.input(0);
  for (const Tensor& input : call.inputs()) expect_float(input);
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    Expr value = normalized(at);
    if (call.inputs().size() > 1) value = value * widened(read(call.input(1), at), x.dtype());
    if (call.inputs().size() > 2) value = value + widened(read(call.input(2), at), x.dtype());
    return cast(value, x.dtype());
  })};
}

Tensors over_last_dimensions(const Call& call, bool centered) {
  const Tensor& x = call.input(0);
  for (const Tensor& input : call.inputs()) require_broadcasts(call, input, x.shape());
  return affine(call, standardized(call, x, dimension(call.integer("axis"), x.rank()), centered),
                [](const Tensor& tensor, const Indices& at) { return read_broadcast(tensor, at); });
}

/// Checks that each input after the first has an element for each channel.
void expect_channels(const Call& call) {
  expect_rank_at_least(call.input(0), 2);
  for (std::size_t i = 1; i < call.inputs().size(); ++i) {
    expect_rank(call.input(i), 1);
    require_same_extent(call, call.input(0), 1, call.input(i), 0);
  }
}

Expr of_channel(const Tensor& tensor, const Indices& at) { return tensor(at[1]); }

Tensors batch_norm(const Call& call) {
  expect_channels(call);
  const Tensor& x = call.input(0);
  const Tensor factor = tabulate({x.shape()[1]}, call.name("factor"), [&](const Indices& c) {
    return rsqrt(widened(call.input(4)(c), x.dtype()) + call.number("epsilon"));
  });
  const Element normalized = [&](const Indices& at) {
    return (widened(x(at)) - widened(call.input(3)(at[1]), x.dtype())) * factor(at[1]);
  };
  return affine(call, normalized, of_channel);
}

Tensors instance_norm(const Call& call) {
  expect_channels(call);
  return affine(call, standardized(call, call.input(0), 2, true), of_channel);
}

Tensors group_norm(const Call& call) {
  expect_channels(call);
  const Tensor& x = call.input(0);
  expect_float(x);
  const std::int64_t groups = call.integer("groups");
  if (groups < 1) fail("groups must be at least 1, but is {}", groups);
  call.require(x.shape()[1] % groups == 0,
               fmt::format("{} groups do not divide the {{}} channels of {}", groups, x.name()),
               {x.shape()[1]});
  const Expr width = ir::simplify(floordiv(x.shape()[1], groups));
  const Shape shape = joined({x.shape()[0], groups, width}, part_of(x.shape(), 2));
  const Tensor grouped = tabulate(shape, call.name("grouped"), [&](const Indices& at) {
    return x(joined({at[0], at[1] * width + at[2]}, part_of(at, 3)));
  });
  const Element in_groups = standardized(call, grouped, 2, true);
  const Element normalized = [&](const Indices& at) {
    return in_groups(joined({at[0], floordiv(at[1], width), at[1] % width}, part_of(at, 2)));
  };
  return affine(call, normalized, of_channel);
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
  const Exponentials e = exponentials(call, scores, rows);
  const Axis k = axis(scores.shape().back(), "k");
  const Shape shape = with(scores.shape(), last, value.shape().back());
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    const Expr seen = widened(read_broadcast(value, part_of(at, 0, -2), {k, at.back()}), dtype);
    return cast(sum(e.values(with(at, last, k)) * seen, k) / rows.read(e.total, at), dtype);
  })};
}

}  // namespace

std::vector<Operator> normalization_operators() {
  const Operator::Parameter epsilon{"epsilon", Kind::Number, 1e-5};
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
      {"layer_norm",
       "Mean 0 and variance 1 over the dimensions from axis on, then scale and bias.",
       {"x", "scale?", "bias?"},
       {{"axis", Kind::Integer, -1}, epsilon},
       [](const Call& call) { return over_last_dimensions(call, true); }},
      {"rms_norm",
       "x over its root mean square in the dimensions from axis on, then scale.",
       {"x", "scale?"},
       {{"axis", Kind::Integer, -1}, epsilon},
       [](const Call& call) { return over_last_dimensions(call, false); }},
      {"batch_norm",
       "Normalises each channel by the given mean and variance, as for inference.",
       {"x", "scale", "bias", "mean", "variance"},
       {epsilon},
       batch_norm},
      {"instance_norm",
       "Normalises each channel of each sample.",
       {"x", "scale?", "bias?"},
       {epsilon},
       instance_norm},
      {"group_norm",
       "Normalises each group of channels of each sample.",
       {"x", "scale?", "bias?"},
       {{"groups", Kind::Integer}, epsilon},
       group_norm},
      {"attention",
       "Scaled dot-product attention. A bool mask keeps where true; a float mask is added.",
       {"query", "key", "value", "mask?"},
       {{"scale", Kind::Number, none()}, {"causal", Kind::Flag, false}},
       attention},
  };
}

}  // namespace texc::ops
