#pragma once

// Files that are built into texc, for the kernels that it builds ahead of time.

#include <string_view>

namespace texc::standalone {

/// The object file of the runtime for "x86_64" or "aarch64"; an `Error` if this texc lacks it.
std::string_view runtime_object(std::string_view architecture);

/// The text of standalone/c_types.h.
std::string_view c_types();

}  // namespace texc::standalone
