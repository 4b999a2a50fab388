#pragma once

#include <functional>
#include <vector>

#include "ir/statement.h"
#include "schedule/plan.h"
#include "texc/schedule.h"

namespace texc::lowering {

/// The loop nests of a program under one branch of its schedule.
struct Version {
  ir::Block body;
  std::vector<ir::Alias> aliases;
};

/// Applies each branch of `schedule` to a copy of the plain plan, and has `build` make loops of
/// that. The function chooses among those by its sizes.
ir::Function build_versions(const schedule::Plan& plan, const Schedule& schedule,
                            const std::function<Version(schedule::Plan&)>& build);

}  // namespace texc::lowering
