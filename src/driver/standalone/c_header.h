#pragma once

#include <string>
#include <string_view>

#include "standalone/manifest.h"

namespace texc::standalone {

/// `wanted` as a name that a C or C++ program may give a function of its own.
std::string c_function_name(std::string_view wanted);

/// The header that declares the kernel's function.
std::string c_header(const Manifest& manifest, std::string_view triple);

}  // namespace texc::standalone
