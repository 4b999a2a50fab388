#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Tensors gather(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  expect_integers(indices);
  const int d = dimension(call.integer("axis"), x.rank());
  const int end = d + indices.rank();
  const Shape shape =
      joined(joined(part_of(x.shape(), 0, d), indices.shape()), part_of(x.shape(), d + 1));
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    return x(joined(joined(part_of(at, 0, d), {indices(part_of(at, d, end))}), part_of(at, end)));
  })};
}

Tensors gather_elements(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& index = call.input(1);
  expect_integers(index);
  expect_rank(index, x.rank());
  const int d = dimension(call.integer("axis"), x.rank());
  return {tabulate(index.shape(), call.name(),
                   [&](const Indices& at) { return x(with(at, d, index(at))); })};
}

Tensors gather_nd(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  expect_integers(indices);
  expect_rank_at_least(indices, 1);
  const int leading = indices.rank() - 1;
  const std::int64_t batch = call.integer("batch_dims");
  if (batch < 0 || batch > leading)
    fail("batch_dims must lie from 0 to {}, but is {}", leading, batch);
  const std::optional<std::int64_t> depth = to_integer(indices.shape().back());
  if (!depth) fail("the last extent of {} must be a constant", indices.name());
  if (*depth > x.rank() - batch) {
    fail("{} indexes {} dimensions, but {} has {}", indices.name(), batch + *depth, x.name(),
         x.rank());
  }
  for (int d = 0; d < batch; ++d) require_same_extent(call, x, d, indices, d);

  const Shape shape = joined(part_of(indices.shape(), 0, leading),
                             part_of(x.shape(), static_cast<int>(batch + *depth)));
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    Indices source = part_of(at, 0, static_cast<int>(batch));
    for (int d = 0; d < *depth; ++d)
      source.push_back(indices(joined(part_of(at, 0, leading), {d})));
    return x(joined(source, part_of(at, leading)));
  })};
}

}  // namespace

std::vector<Operator> gather_operators() {
  return {
      {"gather",
       "The slices of x at indices of any rank along an axis, as NumPy's take.",
       {"x", "indices"},
       {{"axis", Kind::Integer, 0}},
       gather},
      {"gather_elements",
       "One element of x for each of index, which replaces one coordinate, as PyTorch's gather.",
       {"x", "index"},
       {{"axis", Kind::Integer, 0}},
       gather_elements},
      {"gather_nd",
       "The slices of x at the coordinates in the last dimension of indices.",
       {"x", "indices"},
       {{"batch_dims", Kind::Integer, 0}},
       gather_nd},
  };
}

}  // namespace texc::ops
