#pragma once

#include <cstdlib>
#include <string>

namespace texc {

/// Empty if unset, and in a process with more rights than its user: these choose code to run.
inline std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace texc
