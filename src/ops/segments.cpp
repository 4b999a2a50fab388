#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"
#include "ops/updates.h"

namespace texc::ops {
namespace {

/// Each row of `rows` goes to the row that `ids` gives it.
Updates whole_rows(const Call& call, const Tensor& ids, const Tensor& rows) {
  expect_integers(ids);
  expect_numbers(rows);
  expect_rank_at_least(rows, ids.rank());
  for (int d = 0; d < ids.rank(); ++d) require_same_extent(call, rows, d, ids, d);
  const std::vector<Axis> domain = axes_of(rows.shape());
  const Indices at = indices_of(domain);
  return {domain, joined({ids(part_of(at, 0, ids.rank()))}, part_of(at, ids.rank())), rows(at)};
}

Shape segments_shape(const Call& call) {
  const Expr segments = call.size("num_segments");
  call.require(segments >= 0, "num_segments cannot be negative, but is {}", {segments});
  return joined({segments}, part_of(call.input(0).shape(), call.input(1).rank()));
}

Updates unsorted_rows(const Call& call) {
  Updates updates = whole_rows(call, call.input(1), call.input(0));
  if (is_signed_integer(call.input(1).dtype())) updates.where = updates.index[0] >= 0;
  return updates;
}

Tensors reduce_segments(const Call& call, const Updates& updates, const Reducer& reducer) {
  const DType dtype = call.input(0).dtype();
  const Tensor start = start_for(call, segments_shape(call), reducer, dtype);
  if (start.dtype() == dtype) return {updates.into(start, reducer, call.name())};
  const Tensor wide = updates.into(start, reducer, call.name("wide"));
  return {tabulate(wide.shape(), call.name(),
                   [&](const Indices& at) { return cast(wide(at), dtype); })};
}

Tensors segment_mean(const Call& call) {
  const DType dtype = call.input(0).dtype();
  Updates updates = unsorted_rows(call);
  const Shape shape = segments_shape(call);
  const Mean mean(dtype, product_of(call.input(1).shape()));
  const Tensors totals = totals_for(call, mean, updates, shape);
  updates.domain.erase(updates.domain.begin() + call.input(1).rank(), updates.domain.end());
  updates.index.resize(1);
  const Tensor count = counts_of(call, updates, {shape[0]});
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    std::vector<Expr> sums;
    for (const Tensor& total : totals) sums.push_back(total(at));
    return mean.from_totals(sums, maximum(count(at[0]), 1));
  })};
}

Operator segment_operator(const char* name, const char* summary,
                          std::function<Tensors(const Call&)> define) {
  return {name, summary, {"data", "ids"}, {{"num_segments", Kind::Size}}, std::move(define)};
}

Operator unsorted(const char* name, const char* summary, const Reducer& reducer) {
  return segment_operator(name, summary, [&reducer](const Call& call) {
    if (&reducer == &min || &reducer == &max) expect_ordered(call.input(0));
    return reduce_segments(call, unsorted_rows(call), reducer);
  });
}

Tensors sorted_segment_sum(const Call& call) {
  expect_rank(call.input(1), 1);
  return reduce_segments(call, whole_rows(call, call.input(1), call.input(0)), sum);
}

Tensors index_add(const Call& call) {
  const Tensor& base = call.input(0);
  const Tensor& indices = call.input(1);
  const Tensor& rows = call.input(2);
  expect_numbers(base);
  expect_rank_at_least(base, 1);
  expect_rank(rows, indices.rank() + base.rank() - 1);
  for (int d = 1; d < base.rank(); ++d) require_same_extent(call, rows, -d, base, -d);
  return {whole_rows(call, indices, rows).into(base, sum, call.name())};
}

}  // namespace

std::vector<Operator> segment_operators() {
  return {
      unsorted("unsorted_segment_sum",
               "Sums the rows with each id. The shape of ids is a prefix of that of data.", sum),
      unsorted("unsorted_segment_prod", "Multiplies the rows with each id.", prod),
      unsorted("unsorted_segment_min", "The least of the rows with each id.", min),
      unsorted("unsorted_segment_max", "The greatest of the rows with each id.", max),
      segment_operator("unsorted_segment_mean",
                       "The mean of the rows with each id; that of integers rounds down.",
                       segment_mean),
      segment_operator("segment_sum", "Sums the rows with each id, for a sorted vector of ids.",
                       sorted_segment_sum),
      {"index_add",
       "base, with each slice of updates added to the row that indices gives.",
       {"base", "indices", "updates"},
       {},
       index_add},
  };
}

}  // namespace texc::ops
