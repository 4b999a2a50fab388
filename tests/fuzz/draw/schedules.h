#pragma once

#include <functional>

#include "fuzz/random.h"
#include "fuzz/trial.h"

namespace texc::fuzz {

/// `start`, and then a random sequence of primitives, each of which the compiler accepts after
/// those before it. `announce` gets each schedule before the compiler does, which may crash. It
/// reports each proposal as "accepted" or "refused", under the topic "proposals".
Schedule draw_schedule(const Trial& trial, Schedule start, Random& random,
                       const std::function<void(const Schedule&)>& announce, const Report& report);

}  // namespace texc::fuzz
