#pragma once

#include <string>

#include "ir/statement.h"

namespace texc::ir {

/// Loop IR as indented text, for people.
std::string to_string(const Function& function);

}  // namespace texc::ir
