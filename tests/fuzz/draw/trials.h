#pragma once

#include <cstdint>

#include "fuzz/trial.h"

namespace texc::fuzz {

/// Draws a program, and reports two "trial"s of it: one under an automatic schedule, and one under
/// a random one. Whatever the compiler is shown on the way is reported as a "draft" first. Other
/// topics count what the trials hold.
void draw_trials(Device device, std::uint64_t seed, const Report& report);

}  // namespace texc::fuzz
