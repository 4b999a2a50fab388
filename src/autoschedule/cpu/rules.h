#pragma once

// The rules for a CPU, in the order in which they run. Each has a file of the same
// name. They read structure alone: which axes each access depends on, and with what stride.

#include <vector>

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

/// Stores last the axis along which a contraction's weights are packed ahead, such as the channels
/// of a convolution, and keeps it there through the stages that follow.
void choose_layouts(ScheduleBuilder& builder);

/// Fuses producers into the outer loops of their readers where that keeps what they make in the
/// cache. Returns what is left to schedule of every nest, readers first.
std::vector<RemainingLoops> group_stages(ScheduleBuilder& builder);

/// Each of these finishes one nest.
void tile_reduction(ScheduleBuilder& builder, const RemainingLoops& remaining);
void tile_map(ScheduleBuilder& builder, const RemainingLoops& remaining);
void tile_scatter(ScheduleBuilder& builder, const RemainingLoops& remaining);

}  // namespace texc::autoschedule
