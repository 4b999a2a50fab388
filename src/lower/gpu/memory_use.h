#pragma once

#include <cstdint>
#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

/// Each buffer starts in the first bank.
inline constexpr std::int64_t shared_alignment = 128;

/// The distinct buffers of one kind that the block allocates, at any depth.
std::vector<ir::BufferPtr> allocated_in(const ir::Block& block, ir::Buffer::Kind kind);

/// The elements of a buffer of constant shape: at least one, and at most 2^40.
std::int64_t elements_of(const ir::Buffer& buffer);
/// The room that such a buffer takes in shared memory.
std::int64_t shared_bytes_of(const ir::Buffer& buffer);

}  // namespace texc::lowering
