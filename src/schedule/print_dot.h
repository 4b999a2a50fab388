#pragma once

#include <string>

#include "schedule/plan.h"

namespace texc::schedule {

/// A Graphviz drawing of the stages. Those that share a loop nest share a box, and those of `plain`
/// that `scheduled` has inlined are named in their readers.
std::string to_dot(const Plan& plain, const Plan& scheduled);

}  // namespace texc::schedule
