#pragma once

#include <string_view>

#include "standalone/manifest.h"

namespace llvm {
class Module;
}

namespace texc::standalone {

/// Adds to `module` the function that the header declares, and the data that it hands to the
/// runtime with its arguments.
void emit_c_function(const Manifest& manifest, std::string_view constants, llvm::Module& module);

}  // namespace texc::standalone
