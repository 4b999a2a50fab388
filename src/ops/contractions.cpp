#include "ops/einsum.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"
#include "texc/recurrence.h"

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
  const int k_in_a = call.flag("transpose_a") ? 0 : 1;
  const int k_in_b = call.flag("transpose_b") ? 1 : 0;
  require_same_extent(call, a, k_in_a, b, k_in_b);

  const Shape shape{a.shape()[1 - k_in_a], b.shape()[1 - k_in_b]};
  const DType dtype = common_type(call.inputs());
  const Axis k = axis(a.shape()[k_in_a], "k");
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    const Expr term = widened(a(with({at[0], at[0]}, k_in_a, k)), dtype) *
                      widened(b(with({at[1], at[1]}, k_in_b, k)), dtype);
    Expr value = scaled(sum(term, k), call.number("alpha"));
    if (call.inputs().size() > 2) {
      require_broadcasts(call, call.input(2), shape);
      value =
          value + scaled(widened(read_broadcast(call.input(2), at), dtype), call.number("beta"));
    }
    return cast(value, dtype);
  })};
}

/// Gaussian elimination. Each step swaps the greatest of a column into the pivot's place.
Tensors det(const Call& call) {
  const Tensor& x = call.input(0);
  const Element matrix = wide_elements(x);
  expect_rank_at_least(x, 2);
  require_same_extent(call, x, -2, x, -1);
  const Expr& n = x.shape().back();
  const Shape batch = part_of(x.shape(), 0, -2);
  const Shape steps = joined({n}, batch);
  const Tensor reduced =
      state(joined(steps, {n, n}), ir::accumulator_type(x.dtype()), call.name("reduced"));
  const auto before = [&](const Indices& step, const Expr& i, const Expr& j) {
    const Indices place = joined(part_of(step, 1), {i, j});
    return select(step[0] > 0, reduced(joined({step[0] - 1}, place)), matrix(place));
  };
  const Tensor rows = tabulate(steps, call.name("pivot_row"), [&](const Indices& at) {
    const Axis i = axis(n, "i");
    return argmax(abs(before(at, i, at[0])), i, i >= at[0]);
  });
  const Tensor next = tabulate(reduced.shape(), reduced.name(), [&](const Indices& at) {
    const Indices step = part_of(at, 0, -2);
    const Expr& t = at[0];
    const Expr& i = at.end()[-2];
    const Expr row = select(i == t, rows(step), select(i == rows(step), t, i));
    const Expr pivot = before(step, rows(step), t);
    const Expr multiplier = select(i > t && pivot != 0, before(step, row, t) / pivot, 0);
    // A swap changes the sign, and negating the pivot's row changes it back.
    const Expr value =
        before(step, row, at.back()) - multiplier * before(step, rows(step), at.back());
    return select(i == t && row != t, -value, value);
  });
  const Tensor all = recurrence({reduced}, {next})[0];
  const Axis t = axis(n, "t");
  return {tabulate(batch, call.name(), [&](const Indices& at) {
    return cast(prod(all(joined(joined({t}, at), {t, t})), t), x.dtype());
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
      {"det", "The determinant of each matrix.", {"x"}, {}, det},
  };
}

}  // namespace texc::ops
