#include "base/allocator.h"

#include <algorithm>
#include <atomic>
#include <new>

#include "base/diagnostics.h"
#include "texc/host.h"

namespace texc {
namespace {

std::atomic<std::pmr::memory_resource*> host_allocator = nullptr;

}  // namespace

void set_allocator(std::pmr::memory_resource* allocator) { host_allocator = allocator; }

std::optional<HostMemory> HostMemory::allocate(std::size_t bytes) {
  std::pmr::memory_resource* allocator = host_allocator;
  if (allocator == nullptr) return std::nullopt;
  bytes = std::max<std::size_t>(bytes, 1);
  try {
    return HostMemory{allocator->allocate(bytes, cache_line), bytes, allocator};
  } catch (const std::bad_alloc&) {
    fail("out of memory: the host's allocator refuses {} bytes", bytes);
  }
}

}  // namespace texc
