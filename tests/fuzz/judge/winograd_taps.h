#pragma once

#include <map>
#include <set>
#include <string>

#include "fuzz/trial.h"
#include "ir/reduction.h"

namespace texc::fuzz {

/// For each sum that may be in Winograd's form, the names of its axes whose taps are mixed. A sum
/// is known by its combiner, which no other reduction shares.
using WinogradTaps = std::map<const ir::Combiner*, std::set<std::string>>;

/// Those that the `winograd` directives of a trial ask for. A schedule that the compiler has
/// written asks for none, as it must be as accurate as the plain program.
WinogradTaps winograd_taps(const Trial& trial);

}  // namespace texc::fuzz
