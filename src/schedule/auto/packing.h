#pragma once

#include <string>

#include "schedule/auto/profile.h"

namespace texc::schedule {

/// A copy of an operand in which the `width` elements that a tile reads along one axis lie side by
/// side, followed by those of its next step.
struct Packing {
  Expr load;
  Expr axis;
  std::int64_t width;
  /// The loop to make it at, as "Stage.axis"; if empty, it is made once, outside all loops.
  std::string site;
};

/// Adds the copy for the nest of `space`, and schedules it.
void pack(Draft& draft, const Workspace& space, const Packing& packing);

}  // namespace texc::schedule
