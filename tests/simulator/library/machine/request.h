#pragma once

#include <cstddef>
#include <cstdint>

#include "machine/kernel.h"

namespace texc::sim {

/// Where a space begins among generic addresses. Global and constant addresses are generic already.
constexpr std::uint64_t window(Space space) {
  return space >= Space::Shared ? std::uint64_t{1} << 50 | static_cast<std::uint64_t>(space) << 40
                                : 0;
}

/// The space that a generic address is in. Constants count as global.
constexpr Space space_of(std::uint64_t address) {
  for (const Space space : {Space::Shared, Space::Local, Space::Parameter})
    if (address >> 40 == window(space) >> 40) return space;
  return Space::Global;
}

inline constexpr int kMaxAccessBytes = 16;

/// The accesses that one instruction of a warp makes.
struct Request {
  Space space;
  Access access;
  int bytes;
  int first_thread;
  int line;
  Lanes lanes;
  PerLane<std::uint64_t> addresses;  ///< Generic ones.
  bool in_flight = false;            ///< The writes of a `cp.async`.
  bool loads_matrices = false;       ///< It is an `ldmatrix`, which has counters of its own.
  /// The last of four elements: NVRTC widens an aligned load of three, so it need not exist.
  int spare_bytes = 0;
};

/// What each lane of a request reads or writes.
using Payload = PerLane<std::array<std::byte, kMaxAccessBytes>>;

}  // namespace texc::sim
