#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "autoschedule/analysis/schedule_builder.h"

namespace texc::autoschedule {

/// Tries a change of the nests in `changed` on a copy of the plan, and makes it if those, with the
/// nests that it adds and removes, are then cheaper. `what` names the decision.
void change_if_cheaper(ScheduleBuilder& builder, const std::vector<NestId>& changed,
                       std::string_view what, const std::function<void(ScheduleBuilder&)>& change);

}  // namespace texc::autoschedule
