#pragma once

// What is special about a reduction's constant operands: packing them costs nothing, but in a whole
// model they have left the caches by the time that they are read again.

#include "autoschedule/cpu/register_tile.h"

namespace texc::autoschedule {

/// Whether the nest reduces over some constant.
bool has_weights(const ScheduleBuilder& builder, schedule::NestId id);

/// Whether the tile reads a constant from panels.
bool packs_weights(const ScheduleBuilder& builder, const RegisterTile& tile);

/// Whether those are too large to stay in the cache while the rows pass by. Then the panels pass by
/// a block of rows instead.
bool streams_weights(const ScheduleBuilder& builder, const RegisterTile& tile);

/// Packs a constant for a nest whose loops are written, and prefetches it if it is streamed.
void pack_weights(ScheduleBuilder& builder, const RemainingLoops& remaining,
                  const RegisterTile& tile, const Access& read);

}  // namespace texc::autoschedule
