#pragma once

#include <cstddef>
#include <memory_resource>
#include <optional>

#include "base/memory_units.h"

namespace texc {

/// A block from the allocator that the host has set, aligned to a cache line. It goes back to the
/// same one, even if the host has set another since.
struct HostMemory {
  void* address;
  std::size_t bytes;
  std::pmr::memory_resource* allocator;

  /// Nothing if the host has no allocator; an `Error` if that has no memory.
  static std::optional<HostMemory> allocate(std::size_t bytes);
  void release() const { allocator->deallocate(address, bytes, cache_line); }
};

}  // namespace texc
