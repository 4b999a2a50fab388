#pragma once

#include <string>
#include <vector>

#include "support/shell.h"

namespace texc::test {

/// Runs the real program in `folder`. `before` and `after` are shell text around the command.
Outcome run_texc(const std::vector<std::string>& arguments, const TemporaryFolder& folder,
                 const std::string& before = "", const std::string& after = "");

}  // namespace texc::test
