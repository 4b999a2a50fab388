#pragma once

#include "autoschedule/analysis/schedule_builder.h"

namespace texc::autoschedule {

/// Inlines each stage that is cheaper to compute again than to store, and makes elementwise stages
/// the epilogues of the reductions that they read.
void inline_stages(ScheduleBuilder& builder);

}  // namespace texc::autoschedule
