#pragma once

// The passes that prepare a plan on both targets, in the order in which they run. Each has a file
// of the same name.

#include <vector>

#include "ir/statement.h"
#include "ir/target.h"
#include "schedule/plan.h"

namespace texc::lowering {

/// Moves vector loops innermost, attaches each nest that cannot do without, and refuses a
/// level that does not enclose all its nest's readers.
void settle_levels(schedule::Plan& plan);

/// Attaches a nest that is in the step of `recurrence` to that loop, unless it has been placed, and
/// refuses a place that would break the order of the steps. `settle_levels` calls it for each such
/// nest, readers first. Returns whether the nest may be anywhere that encloses its readers.
bool settle_in_step(schedule::Plan& plan, schedule::NestId id, schedule::NestId recurrence);

/// Gives each attached nest its scope, and refuses what would race or has no meaning on the
/// target, be it a CPU or a GPU.
void settle_threads(schedule::Plan& plan, const ir::Target& target);

/// The outputs that may share memory with an input: each element of the input is read, if at all,
/// before the same element of the output is written. A scatter that is called so skips its copy,
/// and checks all its indices before it changes anything; but not on a GPU.
///
/// An output that is declared to update an input, but cannot, is computed apart and then copied.
std::vector<ir::Alias> allow_aliases(schedule::Plan& plan, const ir::Target& target);

}  // namespace texc::lowering
