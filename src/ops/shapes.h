#pragma once

// Shapes and indices, as the definitions of operators use them.

#include <functional>
#include <string>
#include <vector>

#include "ops/attributes.h"
#include "texc/ops.h"

namespace texc::ops {

using Indices = std::vector<Expr>;
using Tensors = std::vector<Tensor>;

/// A stage that holds `body` at each index.
Tensor tabulate(const Shape& shape, std::string name, const std::function<Expr(Indices)>& body);

/// A stage that holds `value` in each element; a scalar, if the shape is `{}`.
Tensor filled(const Shape& shape, const Expr& value, std::string name);

/// The item at a position that is known only as the kernel runs.
Expr item_at(const std::vector<Expr>& items, const Expr& position);

/// `list[from..to]`, to the end by default. Negative positions count from the end.
Indices part_of(const Indices& list, int from);
Indices part_of(const Indices& list, int from, int to);
Indices joined(Indices first, const Indices& second);
/// `list` with `item` at position `at`.
Indices with(Indices list, int at, const Expr& item);
/// `list` with `item` put in before position `at`.
Indices inserted(Indices list, int at, const Expr& item);
/// `list` without the item at position `at`.
Indices without(Indices list, int at);
/// `list` with the item at `from` taken out, and put in again at `to`.
Indices moved(Indices list, int from, int to);
Indices indices_of(const std::vector<Axis>& axes);
/// Axes over `shape`, called `stem` alone, or `stem` and a number.
std::vector<Axis> axes_over(const Shape& shape, const std::string& stem);

bool is_constant(const Expr& e, std::int64_t value);
Expr product_of(const Shape& shape);

/// Between an index into `shape` and its position in row-major order.
Expr raveled(const Indices& at, const Shape& shape);
Indices unraveled(const Expr& flat, const Shape& shape);

/// The dimension that `axis` names among `rank`. Negative ones count from the end.
int dimension(std::int64_t axis, int rank);
/// The same for a list, which may not repeat one.
std::vector<int> dimensions(const std::vector<std::int64_t>& axes, int rank);
/// The axes `first..end`, as an attribute lists them.
std::vector<std::int64_t> axis_range(std::int64_t first, std::int64_t end);

void expect_rank(const Tensor& tensor, int rank);
void expect_rank_at_least(const Tensor& tensor, int rank);
/// Requires that `a` is as long in dimension `i` as `b` is in `j`.
void require_same_extent(const Call& call, const Tensor& a, int i, const Tensor& b, int j);

/// The shape to which all but the last `skip` dimensions of `tensors` broadcast, as in NumPy. Only
/// an extent that is the constant 1 stretches; symbolic ones must agree at each call.
Shape broadcast_shape(const Call& call, const Tensors& tensors, int skip = 0);
/// Requires that `tensor` broadcasts to `shape`.
void require_broadcasts(const Call& call, const Tensor& tensor, const Shape& shape);
/// The element of `tensor` that broadcasts to `at`; `last` indexes its last dimensions as they are.
Expr read_broadcast(const Tensor& tensor, const Indices& at, const Indices& last = {});

}  // namespace texc::ops
