#include "base/strided_copy.h"

#include <cstddef>
#include <cstring>

#include "base/byte_count.h"

namespace texc {
namespace {

template <std::ptrdiff_t Bytes>
void copy_dimension(const View& from, const View& to, std::size_t d, const std::byte* source,
                    std::byte* target) {
  const std::int64_t extent = from.shape()[d];
  const std::int64_t source_step = from.strides()[d] * Bytes;
  const std::int64_t target_step = to.strides()[d] * Bytes;
  if (d + 1 < from.shape().size()) {
    for (std::int64_t i = 0; i < extent; ++i) {
      copy_dimension<Bytes>(from, to, d + 1, source + i * source_step, target + i * target_step);
    }
  } else if (source_step == Bytes && target_step == Bytes) {
    std::memcpy(target, source, static_cast<std::size_t>(extent * Bytes));
  } else {
    for (std::int64_t i = 0; i < extent; ++i) {
      std::memcpy(target + i * target_step, source + i * source_step, Bytes);
    }
  }
}

}  // namespace

void copy_elements(const View& from, const View& to) {
  if (from.size() == 0) return;
  const auto* source = static_cast<const std::byte*>(from.data());
  auto* target = static_cast<std::byte*>(to.data());
  if (from.dense() && to.dense()) {
    std::memcpy(target, source, byte_count(from));
    return;
  }
  switch (size_of(from.dtype())) {
    case 1: return copy_dimension<1>(from, to, 0, source, target);
    case 2: return copy_dimension<2>(from, to, 0, source, target);
    case 4: return copy_dimension<4>(from, to, 0, source, target);
    case 8: return copy_dimension<8>(from, to, 0, source, target);
    default: return copy_dimension<16>(from, to, 0, source, target);
  }
}

}  // namespace texc
