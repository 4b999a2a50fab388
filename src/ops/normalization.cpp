#include "ir/simplify.h"
#include "ir/ties.h"
#include "ops/apply.h"
#include "ops/library.h"
#include "ops/rows.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Rows rows_from(const Tensor& input, int first_dimension) {
  return {input.shape(), dimensions(axis_range(first_dimension, input.rank()), input.rank())};
}

/// Each row's mean, as an offset from its first element, which is exact for a flat row.
Tensors rough_mean(const Call& call) {
  const Tensor& input = call.input(0);
  const auto kept = static_cast<int>(call.integer("axis"));
  const Rows rows = rows_from(input, kept);
  const Element x = wide_elements(input);
  const Tensor first =
      tabulate(part_of(input.shape(), 0, kept), call.name("first"), [&](const Indices& row) {
        return select(rows.length() > 0, x(joined(row, Indices(input.rank() - kept, 0))), 0);
      });
  return {rows.reduce(call.name(), [&](const Indices& at, const Axes& k) {
    const Expr start = rows.read(first, at);
    return start + sum(x(at) - start, k) / widened(rows.length(), input.dtype());
  })};
}

/// `standardized` corrects for any error in the rough mean, so its result has no slope in that. As
/// an operator with no gradient, the rough mean costs the backward pass nothing.
const Operator& rough_mean_operator() {
  static const Operator op{"rough_mean",
                           "",
                           {"x"},
                           {{"axis", Kind::Integer}},
                           rough_mean,
                           [](const Call&, const Tensors&, const Tensors&) {
                             return std::vector<std::optional<Tensor>>(1);
                           }};
  return op;
}

/// Each row of `input` over its root mean square; if `centered`, less its mean first.
///
/// Where a row is nearly flat, the division magnifies the rounding of its mean. So the pass that
/// sums the squares also finds what is left of the mean, its drift, which is then taken off too.
Element standardized(const Call& call, const Tensor& input, int first_dimension, bool centered) {
  const Rows rows = rows_from(input, first_dimension);
  const Expr length = widened(rows.length(), input.dtype());
  const Element x = wide_elements(input);
  if (!centered) {
    const Tensor factor = rows.reduce(call.name("factor"), [&](const Indices& at, const Axes& k) {
      return rsqrt(sum(x(at) * x(at), k) / length + call.number("epsilon"));
    });
    return [=](const Indices& at) { return x(at) * rows.read(factor, at); };
  }

  const Tensor mean =
      apply_to(rough_mean_operator(), {input}, {{"axis", first_dimension}}, {call.name("mean")})[0];
  const Element deviation = [=](const Indices& at) { return x(at) - rows.read(mean, at); };
  const Tensor d = tabulate(input.shape(), call.name("centered"), deviation);
  const Tensor drift = rows.reduce(
      call.name("drift"), [&](const Indices& at, const Axes& k) { return sum(d(at), k) / length; });
  const Tensor squares = rows.reduce(call.name("squares"), [&](const Indices& at, const Axes& k) {
    return sum(d(at) * d(at), k) / length;
  });
  const Tensor factor = tabulate(squares.shape(), call.name("factor"), [&](const Indices& row) {
    const Expr variance = ir::clamp_below(squares(row) - drift(row) * drift(row), 0);
    return rsqrt(variance + call.number("epsilon"));
  });
  return [=](const Indices& at) {
    return (deviation(at) - rows.read(drift, at)) * rows.read(factor, at);
  };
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
  const std::int64_t groups = positive_integer(call, "groups");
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

Tensors local_response_norm(const Call& call) {
  const Tensor& x = call.input(0);
  const Element element = wide_elements(x);
  expect_rank_at_least(x, 2);
  const std::int64_t size = positive_integer(call, "size");
  const Axis k = axis(size, "k");
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    const Expr c = at[1] + k - (size - 1) / 2;
    const Expr near = select(c >= 0 && c < x.shape()[1], element(with(at, 1, c)), 0);
    const Expr energy = sum(near * near, k) / size * call.number("alpha") + call.number("bias");
    return cast(element(at) / pow(energy, call.number("beta")), x.dtype());
  })};
}

}  // namespace

std::vector<Operator> normalization_operators() {
  const Operator::Parameter epsilon{"epsilon", Kind::Number, 1e-5};
  return {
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
      {"local_response_norm",
       "x / (bias + alpha * the mean square of so many channels around it) ** beta.",
       {"x"},
       {{"size", Kind::Integer},
        {"alpha", Kind::Number, 1e-4},
        {"beta", Kind::Number, 0.75},
        {"bias", Kind::Number, 1.0}},
       local_response_norm},
  };
}

}  // namespace texc::ops
