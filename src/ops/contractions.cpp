#include "ops/einsum.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Tensors matmul(const Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  for (const Tensor& operand : call.inputs()) {
    expect_numbers(operand);
    expect_rank_at_least(operand, 1);
  }
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  require_same_extent(call, a, -1, b, has_columns ? -2 : -1);

  std::vector<Axis> axes = axes_over(broadcast_shape(call, {a, b}, 2), "b");
  const Indices batch = indices_of(axes);
  const Axis k = axis(a.shape().back(), "k");
  Indices in_a{k};
  Indices in_b{k};
  if (has_rows) in_a.insert(in_a.begin(), axes.emplace_back(axis(a.shape().end()[-2], "i")));
  if (has_columns) in_b.push_back(axes.emplace_back(axis(b.shape().back(), "j")));
  const DType dtype = common_type({a, b});
  const Expr term = widened(read_broadcast(a, batch, in_a), dtype) *
                    widened(read_broadcast(b, batch, in_b), dtype);
  return {compute(axes, cast(sum(term, k), dtype), call.name())};
}

Expr scaled(const Expr& x, const Expr& factor) {
  return is_constant(factor, 1) || factor.same_as(1.0) ? x : x * factor;
}

Tensors gemm(const Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  for (const Tensor& operand : {a, b}) {
    expect_numbers(operand);
    expect_rank(operand, 2);
  }
  const int depth_a = call.flag("transpose_a") ? 0 : 1;
  const int depth_b = call.flag("transpose_b") ? 1 : 0;
  require_same_extent(call, a, depth_a, b, depth_b);

  const Shape shape{a.shape()[1 - depth_a], b.shape()[1 - depth_b]};
  const DType dtype = common_type(call.inputs());
  const Axis k = axis(a.shape()[depth_a], "k");
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    const Expr term = widened(a(with({at[0], at[0]}, depth_a, k)), dtype) *
                      widened(b(with({at[1], at[1]}, depth_b, k)), dtype);
    Expr value = scaled(sum(term, k), call.number("alpha"));
    if (call.inputs().size() > 2) {
      require_broadcasts(call, call.input(2), shape);
      value =
          value + scaled(widened(read_broadcast(call.input(2), at), dtype), call.number("beta"));
    }
    return cast(value, dtype);
  })};
}

}  // namespace

std::vector<Operator> contraction_operators() {
  return {
      {"matmul",
       "The matrix product, as NumPy: vectors too, and batches that broadcast.",
       {"a", "b"},
       {},
       matmul},
      {"gemm",
       "alpha * matmul(a, b) + beta * c, for matrices; c broadcasts.",
       {"a", "b", "c?"},
       {{"alpha", Kind::Number, 1},
        {"beta", Kind::Number, 1},
        {"transpose_a", Kind::Flag, false},
        {"transpose_b", Kind::Flag, false}},
       gemm},
      {"einsum",
       R"(A sum of products, as NumPy, such as "ij,jk->ik"; contracted in the cheapest order.)",
       {"operands..."},
       {{"equation", Kind::Text}},
       einsum},
  };
}

}  // namespace texc::ops
