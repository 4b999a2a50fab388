#pragma once

#include <vector>

#include "codegen/formulas.h"
#include "runtime/groups.h"
#include "schedule/import/import.h"

namespace texc::driver {

/// The fused groups of one version of a schedule, in the order in which they run. `origins` are
/// those of the `plain` plan, which has become the `scheduled` one.
std::vector<runtime::Group> describe_groups(const schedule::Plan& plain,
                                            const std::vector<schedule::Origin>& origins,
                                            const schedule::Plan& scheduled,
                                            codegen::Formulas& formulas);

}  // namespace texc::driver
