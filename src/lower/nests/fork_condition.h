#pragma once

#include <vector>

#include "schedule/plan.h"

namespace texc::lowering {

/// Whether a call gives the nests of a group as many points as its `parallel_above` asks for. It is
/// true if there is no such directive, or if some range is known only as the kernel runs.
Expr is_worth_forking(const schedule::Plan& plan, const std::vector<schedule::NestId>& nests);

}  // namespace texc::lowering
