#pragma once

#include "machine/kernel.h"
#include "ptx/declarations.h"

namespace texc::sim {

/// Decodes an entry's body. A call is replaced by the function's body, so the machine needs no
/// stack, and recursion is refused.
Kernel assemble(const Routine& entry, const Declarations& declarations);

}  // namespace texc::sim
