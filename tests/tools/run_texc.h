#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace texc::test {

struct Outcome {
  int status = 0;  ///< 128 and the signal's number, if one ended it.
  std::string output;
  std::string errors;
};

/// Runs the real program in `folder`. `before` and `after` are shell text around the command.
Outcome run_texc(const std::vector<std::string>& arguments, const TemporaryFolder& folder,
                 const std::string& before = "", const std::string& after = "");

}  // namespace texc::test
