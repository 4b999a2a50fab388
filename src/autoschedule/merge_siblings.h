#pragma once

#include "autoschedule/analysis/schedule_builder.h"

namespace texc::autoschedule {

/// Merges reductions that run over the same data into one pass.
/// Returns whether any were merged.
bool merge_siblings(ScheduleBuilder& builder);

/// Whether `merge_siblings` could give these two nests one pass over their data.
bool stream_together(const schedule::Plan& plan, schedule::NestId first, schedule::NestId second);

}  // namespace texc::autoschedule
