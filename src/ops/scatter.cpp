#include "ir/typing.h"
#include "ops/index_tensors.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"
#include "ops/updates.h"

namespace texc::ops {
namespace {

/// Each element of src that index covers goes to its own place, but for one coordinate.
Updates single_elements(const Call& call) {
  const Tensor& base = call.input(0);
  const Tensor& index = call.input(1);
  const Tensor& src = call.input(2);
  expect_integers(index);
  const int dim = dimension(call.integer("dim"), base.rank());
  const Expr is_empty = product_of(index.shape()) == 0;
  if (index.rank() != base.rank() || src.rank() != base.rank()) {
    call.require(is_empty, fmt::format("{}, {} and {} must have equally many dimensions, but have "
                                       "{}, {} and {}",
                                       base.name(), index.name(), src.name(), base.rank(),
                                       index.rank(), src.rank()));
    const std::vector<Axis> nothing = axes_of(Shape(base.shape().size(), 0));
    return {nothing, indices_of(nothing), constant(0, base.dtype())};
  }
  const auto require_within = [&](const Tensor& other, int d) {
    call.require(index.shape()[d] <= other.shape()[d] || is_empty,
                 fmt::format("{} has the extent {{}} in dimension {}, but {} has only {{}}",
                             index.name(), d, other.name()),
                 {index.shape()[d], other.shape()[d]});
  };
  for (int d = 0; d < base.rank(); ++d) {
    require_within(src, d);
    if (d != dim) require_within(base, d);
  }
  const std::vector<Axis> domain = axes_of(index.shape());
  const Indices at = indices_of(domain);
  return {domain, with(at, dim, position_for(call, index(at), base.shape()[dim])), src(at)};
}

Tensors scatter_add(const Call& call) {
  expect_numbers(call.input(0));
  return {single_elements(call).into(call.input(0), sum, call.name())};
}

const Reducer& reducer_named(const std::string& name) {
  if (name == "sum") return sum;
  if (name == "prod") return prod;
  if (name == "amin" || name == "min") return min;
  if (name == "amax" || name == "max") return max;
  fail(R"(reduce must be "sum", "prod", "mean", "amin", "amax" or "last", but is "{}")", name);
}

Tensors averaged(const Call& call, Updates updates, bool with_base) {
  const Tensor& base = call.input(0);
  const DType dtype = base.dtype();
  const Mean mean(dtype, product_of(call.input(2).shape()) + 1);
  if (is_integer(dtype)) updates.value = ir::converted(updates.value, dtype, "each update");
  const Tensors totals = totals_for(call, mean, updates, base.shape());
  const Tensor count = counts_of(call, updates, base.shape());
  return {tabulate(base.shape(), call.name(), [&](const Indices& at) {
    std::vector<Expr> sums = mean.terms(base(at));
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = with_base ? totals[i](at) + sums[i] : totals[i](at);
    if (with_base) return mean.from_totals(sums, count(at) + 1);
    return select(count(at) == 0, base(at), mean.from_totals(sums, count(at)));
  })};
}

/// `updates` combined into input 0, as the attribute `reduce` says.
Tensors combined(const Call& call, const Updates& updates, bool with_base) {
  const Tensor& base = call.input(0);
  expect_numbers(base);
  if (call.text("reduce") == "mean") return averaged(call, updates, with_base);
  const Reducer& reducer = reducer_named(call.text("reduce"));
  if (&reducer == &min || &reducer == &max) expect_ordered(base);
  if (with_base) return {updates.into(base, reducer, call.name())};

  const Tensor total = updates.into(start_for(call, base.shape(), reducer, base.dtype()), reducer,
                                    call.name("total"));
  const Tensor count = counts_of(call, updates, base.shape());
  return {tabulate(base.shape(), call.name(), [&](const Indices& at) {
    return select(count(at) == 0, base(at), cast(total(at), base.dtype()));
  })};
}

/// Input 0, with the last update that reaches an element in its place. "The later of two" has no
/// identity, so this finds the greatest `updates.value`, a rank, and reads that update.
Tensors overwritten(const Call& call, const Updates& updates,
                    const std::function<Indices(const Expr& rank, const Indices& at)>& source) {
  const Tensor& base = call.input(0);
  const int depth = static_cast<int>(updates.index.size());
  const Tensor last = updates.into(filled(part_of(base.shape(), 0, depth), -1, call.name("start")),
                                   max, call.name("last"));
  return {tabulate(base.shape(), call.name(), [&](const Indices& at) {
    const Expr rank = last(part_of(at, 0, depth));
    const Expr update = call.input(2)(source(rank, at));
    return select(rank < 0, base(at), ir::converted(update, base.dtype(), "each update"));
  })};
}

Tensors scatter_reduce(const Call& call) {
  Updates updates = single_elements(call);
  if (call.text("reduce") != "last") return combined(call, updates, call.flag("include_self"));
  if (call.input(2).rank() != call.input(0).rank()) return {call.input(0)};
  const int dim = dimension(call.integer("dim"), call.input(0).rank());
  updates.value = updates.domain[dim];
  return overwritten(call, updates,
                     [&](const Expr& rank, const Indices& at) { return with(at, dim, rank); });
}

Tensors scatter_nd(const Call& call) {
  const Tensor& base = call.input(0);
  const Tensor& indices = call.input(1);
  const Tensor& slices = call.input(2);
  expect_integers(indices);
  expect_rank_at_least(indices, 1);
  const int leading = indices.rank() - 1;
  const int depth = coordinate_count(base, 0, indices);
  expect_rank(slices, leading + base.rank() - depth);
  for (int d = 0; d < leading; ++d) require_same_extent(call, slices, d, indices, d);
  for (int d = 1; d <= base.rank() - depth; ++d) require_same_extent(call, slices, -d, base, -d);

  const bool overwrites = call.text("reduce") == "last";
  const Shape list = part_of(indices.shape(), 0, leading);
  const std::vector<Axis> domain = axes_of(overwrites ? list : slices.shape());
  const Indices at = indices_of(domain);
  const Indices index =
      joined(coordinates(call, base, 0, indices, part_of(at, 0, leading)), part_of(at, leading));
  if (!overwrites) return combined(call, {domain, index, slices(at)}, true);
  return overwritten(call, {domain, index, raveled(at, list)},
                     [&](const Expr& rank, const Indices& place) {
                       return joined(unraveled(rank, list), part_of(place, depth));
                     });
}

}  // namespace

std::vector<Operator> scatter_operators() {
  return {
      {"scatter_add",
       "base, with each element of src added where index sends it along dim.",
       {"base", "index", "src"},
       {{"dim", Kind::Integer}, from_end()},
       scatter_add},
      {"scatter_reduce",
       R"(As scatter_add, where reduce is "sum", "prod", "mean", "amin", "amax" or "last".)",
       {"base", "index", "src"},
       {{"dim", Kind::Integer},
        {"reduce", Kind::Text},
        {"include_self", Kind::Flag, true},
        from_end()},
       scatter_reduce},
      {"scatter_nd",
       "base, with the slices of updates at the coordinates in the last dimension of indices.",
       {"base", "indices", "updates"},
       {{"reduce", Kind::Text, "last"}, from_end()},
       scatter_nd},
  };
}

}  // namespace texc::ops
