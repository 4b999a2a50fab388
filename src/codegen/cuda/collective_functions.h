#pragma once

// What threads do together. Much of it is inline PTX, since NVRTC comes with no header for it.

#include <string>

#include "codegen/cuda/prelude.h"
#include "ir/statement.h"

namespace texc::codegen::cuda {

/// The name of the device function that carries it out, which `prelude` then defines.
std::string function_for(Prelude& prelude, const ir::Collective& collective);

}  // namespace texc::codegen::cuda
