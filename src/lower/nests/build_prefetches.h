#pragma once

#include "lower/nests/loop_nest.h"
#include "lower/nests/storage_map.h"

namespace texc::lowering {

/// For each buffer that the loop at `position` prefetches, the cache lines that a later step reads.
/// A buffer that is computed inside some loop is in the cache already, or does not exist yet.
ir::Block build_prefetches(const LoopNest& loops, std::size_t position, const StorageMap& storage);

}  // namespace texc::lowering
