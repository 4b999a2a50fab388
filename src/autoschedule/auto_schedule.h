#pragma once

#include "autoschedule/analysis/choices.h"
#include "ir/target.h"
#include "schedule/plan.h"
#include "texc/schedule.h"

namespace texc::autoschedule {

/// A schedule for a plain plan, made of the primitives that users have, with comments that say why.
Schedule auto_schedule(const schedule::Plan& plan, const ir::Target& target, Choices& choices);

}  // namespace texc::autoschedule
