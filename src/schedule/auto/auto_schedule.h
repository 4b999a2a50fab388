#pragma once

#include "ir/target.h"
#include "schedule/plan.h"
#include "texc/schedule.h"

namespace texc::schedule {

/// A schedule for a plain plan, made of the primitives that users have, with comments that say why.
Schedule auto_schedule(const Plan& plan, const ir::Target& target);

}  // namespace texc::schedule
