#include "ir/typing.h"
#include "ops/index_tensors.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

/// What goes where: the part of a scatter that its variants share.
struct Updates {
  std::vector<Axis> domain;
  Indices index;
  Expr value;
  Expr where = {};

  Tensor into(const Tensor& initial, const Reducer& reducer, std::string name) const {
    return scatter(initial, index, value, domain, reducer, std::move(name), where);
  }
};

Tensor filled(const Shape& shape, const Expr& value, std::string name) {
  return compute(axes_of(shape), value, std::move(name));
}

Expr identity_of(const Reducer& reducer, DType dtype) {
  return reducer.definition().identity({dtype}).front();
}

/// The reducer's identity, in the type in which a scatter of `dtype` accumulates.
Tensor start_for(const Call& call, const Shape& shape, const Reducer& reducer, DType dtype) {
  return filled(shape, widened(identity_of(reducer, dtype), dtype), call.name("start"));
}

/// How many updates reach each element of `shape`.
Tensor counts_of(const Call& call, Updates updates, const Shape& shape) {
  updates.value = 1;
  return updates.into(filled(shape, 0, call.name("count_start")), sum, call.name("count"));
}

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
  const Tensor total =
      updates.into(start_for(call, shape, sum, mean_type(dtype)), sum, call.name("total"));
  updates.domain.erase(updates.domain.begin() + call.input(1).rank(), updates.domain.end());
  updates.index.resize(1);
  const Tensor count = counts_of(call, updates, {shape[0]});
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    return mean_of(total(at), maximum(count(at[0]), 1), dtype);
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
  if (name == "sum" || name == "mean") return sum;
  if (name == "prod") return prod;
  if (name == "amin" || name == "min") return min;
  if (name == "amax" || name == "max") return max;
  fail(R"(reduce must be "sum", "prod", "mean", "amin", "amax" or "last", but is "{}")", name);
}

/// `updates` combined into input 0, as the attribute `reduce` says.
Tensors combined(const Call& call, const Updates& updates, bool with_base) {
  const Tensor& base = call.input(0);
  expect_numbers(base);
  const Reducer& reducer = reducer_named(call.text("reduce"));
  if (&reducer == &min || &reducer == &max) expect_ordered(base);
  const bool averages = call.text("reduce") == "mean";
  if (with_base && !averages) return {updates.into(base, reducer, call.name())};

  const DType dtype = base.dtype();
  const Tensor total =
      updates.into(start_for(call, base.shape(), reducer, averages ? mean_type(dtype) : dtype),
                   reducer, call.name("total"));
  const Tensor count = counts_of(call, updates, base.shape());
  return {tabulate(base.shape(), call.name(), [&](const Indices& at) {
    if (with_base) return mean_of(total(at) + base(at), count(at) + 1, dtype);
    return select(count(at) == 0, base(at),
                  averages ? mean_of(total(at), count(at), dtype) : cast(total(at), dtype));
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
