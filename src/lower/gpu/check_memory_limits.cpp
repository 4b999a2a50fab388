#include <algorithm>

#include "base/diagnostics.h"
#include "lower/gpu/launches.h"
#include "lower/gpu/memory_use.h"
#include "lower/gpu/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// What does not fit in registers goes to memory that the driver sets aside for every thread that
/// could be running. The hardware's limit is eight times this, but no device has that much for all.
constexpr std::int64_t max_private_bytes = 64 << 10;

void check(const Launch& launch, Buffer::Kind kind, std::int64_t limit, const std::string& holder) {
  const bool is_shared = kind == Buffer::Kind::Shared;
  const std::string where = is_shared ? "shared memory" : "registers";
  std::int64_t total = 0;
  std::vector<std::string> parts;
  for (const BufferPtr& buffer : allocated_in(launch.body, kind)) {
    for (const Expr& extent : buffer->shape) {
      if (is_const(extent)) continue;
      throw Error(fmt::format("cannot keep {} in {}: its extent, {}, is not a constant",
                              buffer->name, where, to_string(extent)),
                  "compute it at a loop further in, or whole");
    }
    const std::int64_t bytes =
        is_shared ? shared_bytes_of(*buffer)
                  : elements_of(*buffer) * static_cast<std::int64_t>(size_of(buffer->dtype));
    total += bytes;
    parts.push_back(fmt::format("{} takes {}", buffer->name, bytes));
  }
  if (total <= limit) return;
  throw Error(fmt::format("{} needs {} bytes of {}, and {} may have {}", launch.name, total, where,
                          holder, limit),
              listed(parts, "and"));
}

}  // namespace

void check_memory_limits(const Block& block, const Gpu& gpu) {
  for_each_launch(block, [&](const Launch& launch) {
    check(launch, Buffer::Kind::Shared, gpu.shared_bytes,
          fmt::format("a block on sm_{}", gpu.architecture));
    check(launch, Buffer::Kind::Register, max_private_bytes, "a thread");
  });
}

}  // namespace texc::lowering
