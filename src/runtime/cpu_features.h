#pragma once

#include <string>
#include <vector>

namespace texc::runtime {

/// Those of `features`, by LLVM's names, that this CPU or its system lacks. Only extensions that
/// the compiler uses unasked count; a CPU has many more.
std::vector<std::string> missing_features(const std::vector<std::string>& features);

}  // namespace texc::runtime
