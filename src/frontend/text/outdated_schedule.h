#pragma once

// A schedule that texc printed names the stages inside operators and gradients. Those change
// between releases, and a file that holds such a schedule must still open.

#include <string_view>

#include "frontend/text/symbols.h"
#include "texc/program.h"

namespace texc::text {

/// Whether the program's schedule, whose text is `block`, was printed for inner stages that it no
/// longer fits. A printed one is known by its comments, which name those stages; a mistake in any
/// other stays an error.
bool has_outdated_schedule(const Program& program, std::string_view block, const Symbols& symbols);

}  // namespace texc::text
