#include "ops/shapes.h"

#include <algorithm>
#include <numeric>

#include "base/diagnostics.h"
#include "ir/simplify.h"

namespace texc::ops {

Tensor tabulate(const Shape& shape, std::string name, const std::function<Expr(Indices)>& body) {
  const std::vector<Axis> axes = axes_of(ir::Simplifier()(shape));
  return compute(axes, body(indices_of(axes)), std::move(name));
}

Tensor filled(const Shape& shape, const Expr& value, std::string name) {
  return compute(axes_of(shape), value, std::move(name));
}

Expr item_at(const std::vector<Expr>& items, const Expr& position) {
  Expr item = items.back();
  for (std::int64_t i = std::ssize(items) - 1; i-- > 0;)
    item = select(position == i, items[i], item);
  return item;
}

Indices part_of(const Indices& list, int from) {
  return part_of(list, from, static_cast<int>(list.size()));
}

Indices part_of(const Indices& list, int from, int to) {
  const auto at = [&](int position) {
    return (position < 0 ? list.end() : list.begin()) + position;
  };
  return {at(from), at(to)};
}

Indices joined(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Indices with(Indices list, int at, const Expr& item) {
  list[at] = item;
  return list;
}

Indices inserted(Indices list, int at, const Expr& item) {
  list.insert(list.begin() + at, item);
  return list;
}

Indices without(Indices list, int at) {
  list.erase(list.begin() + at);
  return list;
}

Indices moved(Indices list, int from, int to) {
  const Expr item = list[from];
  return inserted(without(std::move(list), from), to, item);
}

Indices indices_of(const std::vector<Axis>& axes) { return {axes.begin(), axes.end()}; }

std::vector<Axis> axes_over(const Shape& shape, const std::string& stem) {
  std::vector<Axis> axes;
  axes.reserve(shape.size());
  for (const Expr& extent : shape) {
    axes.push_back(axis(extent, shape.size() == 1 ? stem : stem + std::to_string(axes.size())));
  }
  return axes;
}

bool is_constant(const Expr& e, std::int64_t value) { return to_integer(e) == value; }

Expr product_of(const Shape& shape) {
  Expr product = 1;
  for (const Expr& extent : shape) product = product * extent;
  return ir::simplify(product);
}

int dimension(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail("the axis {} is out of range for {}", axis, counted(rank, "dimension", "dimensions"));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> dimensions(const std::vector<std::int64_t>& axes, int rank) {
  std::vector<int> found;
  for (const std::int64_t axis : axes) {
    const int d = dimension(axis, rank);
    if (std::ranges::count(found, d) > 0) fail("the axis {} is named twice", d);
    found.push_back(d);
  }
  return found;
}

std::vector<std::int64_t> axis_range(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

void expect_rank(const Tensor& tensor, int rank) {
  if (tensor.rank() == rank) return;
  fail("{} must have {}, but has {}", tensor.name(), counted(rank, "dimension", "dimensions"),
       tensor.rank());
}

void expect_rank_at_least(const Tensor& tensor, int rank) {
  if (tensor.rank() >= rank) return;
  fail("{} must have at least {}, but has {}", tensor.name(),
       counted(rank, "dimension", "dimensions"), tensor.rank());
}

void require_same_extent(const Call& call, const Tensor& a, int i, const Tensor& b, int j) {
  i = dimension(i, a.rank());
  j = dimension(j, b.rank());
  call.require(
      a.shape()[i] == b.shape()[j],
      fmt::format("{} has the extent {{}} in dimension {}, but {} has {{}} in dimension {}",
                  a.name(), i, b.name(), j),
      {a.shape()[i], b.shape()[j]});
}

Shape broadcast_shape(const Call& call, const Tensors& tensors, int skip) {
  int rank = 0;
  for (const Tensor& tensor : tensors) rank = std::max(rank, tensor.rank() - skip);
  Shape shape(rank, 1);
  for (int d = 0; d < rank; ++d) {
    const int from_end = d - rank - skip;
    const Tensor* first = nullptr;
    for (const Tensor& tensor : tensors) {
      if (tensor.rank() + from_end < 0) continue;
      const Expr& extent = tensor.shape().end()[from_end];
      if (is_constant(extent, 1)) continue;
      if (first != nullptr) require_same_extent(call, *first, from_end, tensor, from_end);
      // They are equal, so the simplest serves best.
      if (first == nullptr || to_integer(extent) || extent->depth < shape[d]->depth) {
        shape[d] = extent;
      }
      if (first == nullptr) first = &tensor;
    }
  }
  return shape;
}

void require_broadcasts(const Call& call, const Tensor& tensor, const Shape& shape) {
  if (tensor.shape().size() > shape.size()) {
    fail("{} must have at most {}, but has {}", tensor.name(),
         counted(shape.size(), "dimension", "dimensions"), tensor.rank());
  }
  for (int d = 0; d < tensor.rank(); ++d) {
    const Expr& extent = tensor.shape()[d];
    const Expr& wanted = shape.end()[d - tensor.rank()];
    if (is_constant(extent, 1)) continue;
    call.require(
        extent == wanted,
        fmt::format("{} has the extent {{}} in dimension {}, but must have {{}}", tensor.name(), d),
        {extent, wanted});
  }
}

Expr read_broadcast(const Tensor& tensor, const Indices& at, const Indices& last) {
  Indices index(at.end() - (tensor.rank() - std::ssize(last)), at.end());
  for (std::size_t d = 0; d < index.size(); ++d) {
    if (is_constant(tensor.shape()[d], 1)) index[d] = 0;
  }
  return tensor(joined(index, last));
}

Indices unraveled(const Expr& flat, const Shape& shape) {
  Indices at;
  for (int d = 0; d < std::ssize(shape); ++d) {
    const Expr position = floordiv(flat, product_of(part_of(shape, d + 1)));
    at.push_back(ir::simplify(d == 0 ? position : position % shape[d]));
  }
  return at;
}

Expr raveled(const Indices& at, const Shape& shape) {
  Expr flat = 0;
  for (std::size_t d = 0; d < at.size(); ++d) flat = flat * shape[d] + at[d];
  return ir::simplify(flat);
}

}  // namespace texc::ops
