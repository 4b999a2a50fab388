#pragma once

#include <string>

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

/// A copy of an operand in which the `width` elements that a tile reads along one axis lie side by
/// side, followed by those of its next step. An operand that is read at every second element, say,
/// is instead stored with its even and odd elements apart.
struct Packing {
  Expr load;
  Expr axis;
  std::int64_t width;
  /// The loop to make it at; without one, it is made once, outside all loops.
  std::optional<LoopId> level;
};

/// The constant by which the load's last index multiplies `axis`, as in a strided convolution, or
/// 0.
std::int64_t spacing_of(const Expr& load, const Expr& axis);

/// Gives a reduction dense copies of what it reads at intervals and reuses, as a strided 1x1
/// convolution does. Its rows then follow each other, and can share vectors.
void gather_samples(ScheduleBuilder& builder, const RemainingLoops& remaining);

/// After a `cache_read` of `source`: inlines its producer, if that is a map which only the copy
/// reads.
void absorb_producer(ScheduleBuilder& builder, const ir::BufferPtr& source);

/// Adds the copy for the nest of `remaining`, schedules it, and returns it.
schedule::NestId pack(ScheduleBuilder& builder, const RemainingLoops& remaining,
                      const Packing& packing);

}  // namespace texc::autoschedule
