#include "ops/index_tensors.h"

#include "base/diagnostics.h"

namespace texc::ops {

Expr position_for(const Call& call, const Expr& index, const Expr& extent) {
  if (!call.flag("from_end") || !is_signed_integer(index.dtype())) return index;
  // An index that is out of range stays as it is, for the error to show.
  const Expr wide = cast(index, Int64);
  return select(wide < 0 && wide >= -extent, wide + extent, wide);
}

Indices coordinates(const Call& call, const Tensor& x, int first, const Tensor& indices,
                    const Indices& at) {
  Indices found;
  for (int d = 0; d < *to_integer(indices.shape().back()); ++d) {
    found.push_back(position_for(call, indices(joined(at, {d})), x.shape()[first + d]));
  }
  return found;
}

int coordinate_count(const Tensor& x, int first, const Tensor& indices) {
  const std::optional<std::int64_t> count = to_integer(indices.shape().back());
  if (!count) fail("the last extent of {} must be a constant", indices.name());
  if (*count > x.rank() - first) {
    fail("{} indexes {} dimensions, but {} has {}", indices.name(), first + *count, x.name(),
         x.rank());
  }
  return static_cast<int>(*count);
}

}  // namespace texc::ops
