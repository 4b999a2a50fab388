#pragma once

#include <vector>

#include "machine/kernel.h"

namespace texc::sim {

/// Ranks instructions so that each comes after all that lead to it, and after the whole of any loop
/// that leads to it. A warp runs its lowest-ranked lanes first, so they join again as early as on a
/// GPU. The order of the text would not do: the compiler moves rare branches to the end.
void rank_for_convergence(std::vector<Instruction>& code);

}  // namespace texc::sim
