#include "ops/index_tensors.h"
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
    const Expr chosen = position_for(call, indices(part_of(at, d, end)), x.shape()[d]);
    return x(joined(joined(part_of(at, 0, d), {chosen}), part_of(at, end)));
  })};
}

Tensors gather_elements(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& index = call.input(1);
  expect_integers(index);
  expect_rank(index, x.rank());
  const int d = dimension(call.integer("axis"), x.rank());
  return {tabulate(index.shape(), call.name(), [&](const Indices& at) {
    return x(with(at, d, position_for(call, index(at), x.shape()[d])));
  })};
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
  const auto first = static_cast<int>(batch);
  const int depth = coordinate_count(x, first, indices);
  for (int d = 0; d < batch; ++d) require_same_extent(call, x, d, indices, d);

  const Shape shape =
      joined(part_of(indices.shape(), 0, leading), part_of(x.shape(), first + depth));
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    const Indices chosen = coordinates(call, x, first, indices, part_of(at, 0, leading));
    return x(joined(joined(part_of(at, 0, first), chosen), part_of(at, leading)));
  })};
}

}  // namespace

std::vector<Operator> gather_operators() {
  return {
      {"gather",
       "The slices of x at indices of any rank along an axis, as NumPy's take.",
       {"x", "indices"},
       {{"axis", Kind::Integer, 0}, from_end()},
       gather},
      {"gather_elements",
       "One element of x for each of index, which replaces one coordinate, as PyTorch's gather.",
       {"x", "index"},
       {{"axis", Kind::Integer, 0}, from_end()},
       gather_elements},
      {"gather_nd",
       "The slices of x at the coordinates in the last dimension of indices.",
       {"x", "indices"},
       {{"batch_dims", Kind::Integer, 0}, from_end()},
       gather_nd},
  };
}

}  // namespace texc::ops
