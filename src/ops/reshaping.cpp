#include <algorithm>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/shapes.h"

namespace texc::ops {
namespace {

/// The ends of the shortest runs of dimensions, from `i` in `a` and `j` in `b`, that hold equally
/// many elements.
std::pair<int, int> matching_runs(const Shape& a, int i, const Shape& b, int j) {
  for (int a_end = i + 1; a_end <= std::ssize(a); ++a_end) {
    const Expr elements = product_of(part_of(a, i, a_end));
    for (int b_end = j + 1; b_end <= std::ssize(b) && !is_constant(elements, 0); ++b_end) {
      if (ir::provably_equal(elements, product_of(part_of(b, j, b_end)))) return {a_end, b_end};
    }
  }
  return {static_cast<int>(a.size()), static_cast<int>(b.size())};
}

/// The same elements in another shape. Only dimensions that really merge cost a division.
Tensor reshaped(const Tensor& x, const Shape& shape, std::string name) {
  return tabulate(shape, std::move(name), [&](const Indices& at) {
    Indices source(x.shape().size(), 0);
    for (int i = 0, j = 0; i < x.rank();) {
      if (is_constant(x.shape()[i], 1)) {
        ++i;
        continue;
      }
      const auto [i_end, j_end] = matching_runs(x.shape(), i, shape, j);
      Expr flat = 0;
      for (; j < j_end; ++j) {
        if (!is_constant(shape[j], 1)) flat = flat * shape[j] + at[j];
      }
      std::ranges::copy(unraveled(flat, part_of(x.shape(), i, i_end)), source.begin() + i);
      i = i_end;
    }
    return x(source);
  });
}

/// An operator that only changes the shape. Its gradient changes it back.
Operator relabeling(const char* name, const char* summary, Operator::Parameter attribute,
                    Shape (*shape_of)(const Call&)) {
  return {name,
          summary,
          {"x"},
          {std::move(attribute)},
          [shape_of](const Call& call) {
            return Tensors{reshaped(call.input(0), shape_of(call), call.name())};
          },
          [](const Call& call, const Tensors& /*results*/, const Tensors& gradients) {
            return std::vector<std::optional<Tensor>>{
                reshaped(gradients[0], call.input(0).shape(), call.name("gradient"))};
          }};
}

/// `total / divisor`, with common sizes cancelled.
Expr quotient(const Expr& total, const Expr& divisor) {
  if (is_constant(divisor, 0)) fail("cannot work out an extent of -1 beside one of 0");
  const ir::Division exact = ir::divide(ir::Linear::of(total), ir::Linear::of(divisor));
  return is_constant(exact.remainder.expr(), 0) ? exact.quotient.expr() : floordiv(total, divisor);
}

Shape requested_shape(const Call& call) {
  const Tensor& x = call.input(0);
  Shape shape = call.sizes("shape");
  const auto is_open = [](const Expr& extent) { return is_constant(extent, -1); };
  if (std::ranges::count_if(shape, is_open) > 1) fail("only one extent may be -1");
  for (const Expr& extent : shape) {
    call.require(is_open(extent) || extent >= 0, "the shape has the negative extent {}", {extent});
  }
  const Expr elements = product_of(x.shape());
  if (const auto open = std::ranges::find_if(shape, is_open); open != shape.end()) {
    *open = 1;
    const Expr rest = product_of(shape);
    *open = quotient(elements, rest);
    call.require(*open * rest == elements,
                 fmt::format("{} has {{}} elements, which is no multiple of {{}}", x.name()),
                 {elements, rest});
  } else {
    call.require(product_of(shape) == elements,
                 fmt::format("{} has {{}} elements, but the shape holds {{}}", x.name()),
                 {elements, product_of(shape)});
  }
  return shape;
}

Shape flattened_shape(const Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t axis = call.integer("axis");
  const int d = axis == x.rank() ? x.rank() : dimension(axis, x.rank());
  return {product_of(part_of(x.shape(), 0, d)), product_of(part_of(x.shape(), d))};
}

Shape squeezed_shape(const Call& call) {
  const Tensor& x = call.input(0);
  const std::vector<int> named =
      call.has("axis") ? dimensions(call.integers("axis"), x.rank()) : std::vector<int>{};
  Shape shape;
  for (int d = 0; d < x.rank(); ++d) {
    const Expr& extent = x.shape()[d];
    if (std::ranges::count(named, d) > 0) {
      call.require(extent == 1,
                   fmt::format("{} has the extent {{}} in dimension {}, not 1", x.name(), d),
                   {extent});
    } else if (call.has("axis") || !is_constant(extent, 1)) {
      shape.push_back(extent);
    }
  }
  return shape;
}

Shape unsqueezed_shape(const Call& call) {
  Shape shape = call.input(0).shape();
  const std::vector<std::int64_t> axes = call.integers("axis");
  std::vector<int> added = dimensions(axes, static_cast<int>(shape.size() + axes.size()));
  std::ranges::sort(added);
  for (const int d : added) shape.insert(shape.begin() + d, 1);
  return shape;
}

Tensors transpose(const Call& call) {
  const Tensor& x = call.input(0);
  std::vector<int> order;
  for (int d = x.rank(); d-- > 0;) order.push_back(d);
  if (call.has("perm")) order = dimensions(call.integers("perm"), x.rank());
  if (std::ssize(order) != x.rank()) {
    fail("perm names {}, but {} has {}", counted(order.size(), "dimension", "dimensions"), x.name(),
         x.rank());
  }
  Shape shape;
  for (const int d : order) shape.push_back(x.shape()[d]);
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    Indices source(at.size());
    for (std::size_t d = 0; d < at.size(); ++d) source[order[d]] = at[d];
    return x(source);
  })};
}

Tensors broadcast_to(const Call& call) {
  const Tensor& x = call.input(0);
  require_broadcasts(call, x, call.sizes("shape"));
  return {tabulate(call.sizes("shape"), call.name(),
                   [&](const Indices& at) { return read_broadcast(x, at); })};
}

Tensors tile(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape repeats = call.sizes("repeats");
  expect_rank(x, static_cast<int>(repeats.size()));
  Shape shape = x.shape();
  for (std::size_t d = 0; d < shape.size(); ++d) {
    call.require(repeats[d] >= 0, "repeats cannot be negative, but is {}", {repeats[d]});
    shape[d] = shape[d] * repeats[d];
  }
  return {tabulate(shape, call.name(), [&](Indices at) {
    for (std::size_t d = 0; d < at.size(); ++d) {
      if (!is_constant(repeats[d], 1)) at[d] = at[d] % x.shape()[d];
    }
    return x(at);
  })};
}

}  // namespace

std::vector<Operator> reshaping_operators() {
  return {
      relabeling("reshape", "The same elements in another shape; one extent may be -1.",
                 {"shape", Kind::Sizes}, requested_shape),
      relabeling("flatten", "A matrix whose rows are the dimensions before axis.",
                 {"axis", Kind::Integer, 1}, flattened_shape),
      relabeling("squeeze", "Drops the given dimensions, or all whose extent is the constant 1.",
                 {"axis", Kind::Integers, none()}, squeezed_shape),
      relabeling("unsqueeze", "Adds dimensions of extent 1, at these places in the result.",
                 {"axis", Kind::Integers}, unsqueezed_shape),
      {"transpose",
       "Dimension d of the result is perm[d] of x; by default their order is reversed.",
       {"x"},
       {{"perm", Kind::Integers, none()}},
       transpose},
      {"broadcast_to", "x stretched to a shape.", {"x"}, {{"shape", Kind::Sizes}}, broadcast_to},
      {"tile", "x repeated along each dimension.", {"x"}, {{"repeats", Kind::Sizes}}, tile},
  };
}

}  // namespace texc::ops
