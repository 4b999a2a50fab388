#pragma once

#include <functional>
#include <string_view>

#include "ir/statement.h"
#include "ir/target.h"
#include "schedule/plan.h"
#include "texc/schedule.h"

namespace texc::schedule {

/// Told the name of each pass as it ends.
using PassObserver = std::function<void(std::string_view pass)>;

/// `plan` after the directives of `schedule` that apply where no specialization does.
Plan apply_schedule(Plan plan, const Schedule& schedule);

/// The loop nests of a plain plan under a schedule.
ir::Function build_loops(const Plan& plan, const Schedule& schedule, const ir::Target& target,
                         const PassObserver& finished);

/// Makes them what `texc lower` prints.
void simplify_loops(ir::Function& function, const PassObserver& finished);

/// Turns loop nests into flat vector code, for a back end.
void lower_to_vectors(ir::Function& function, const ir::Target& target,
                      const PassObserver& finished);

}  // namespace texc::schedule
