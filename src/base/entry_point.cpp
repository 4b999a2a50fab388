#include "base/entry_point.h"

#include <sys/mman.h>

#include "texc/error.h"

namespace texc {
namespace {

/// Made while there is memory. A copy shares its report, and its message fits within a string.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const Error no_memory("out of memory", {}, {});

}  // namespace

void fail_for_memory() { throw Error(no_memory); }

void require_memory(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail_for_memory();
  munmap(memory, bytes);
}

}  // namespace texc
