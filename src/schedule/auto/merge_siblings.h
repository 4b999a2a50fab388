#pragma once

#include "schedule/plan.h"

namespace texc::schedule {

/// Whether `merge_siblings` could give these two nests one pass over their data.
bool stream_together(const Plan& plan, NestId first, NestId second);

}  // namespace texc::schedule
