#include "lower/gpu/memory_use.h"

#include <algorithm>

#include "ir/integer_ops.h"

namespace texc::lowering {

using namespace ir;

std::vector<BufferPtr> allocated_in(const Block& block, Buffer::Kind kind) {
  std::vector<BufferPtr> buffers;
  for_each_statement(block, [&](const Statement& statement) {
    const auto* allocate = statement.as<Allocate>();
    if (allocate != nullptr && allocate->buffer->kind == kind &&
        std::ranges::count(buffers, allocate->buffer) == 0)
      buffers.push_back(allocate->buffer);
  });
  return buffers;
}

std::int64_t elements_of(const Buffer& buffer) {
  constexpr std::int64_t most = std::int64_t{1} << 40;
  std::int64_t count = 1;
  for (const Expr& extent : buffer.shape) {
    const std::int64_t steps = std::max<std::int64_t>(extent->value, 1);
    count = steps > most / count ? most : count * steps;
  }
  return count;
}

std::int64_t shared_bytes_of(const Buffer& buffer) {
  return round_up(elements_of(buffer) * static_cast<std::int64_t>(size_of(buffer.dtype)),
                  shared_alignment);
}

}  // namespace texc::lowering
