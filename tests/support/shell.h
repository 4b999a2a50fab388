#pragma once

#include <string>

#include "support/files.h"

namespace texc::test {

struct Outcome {
  int status = 0;  ///< 128 and the signal's number, if one ended it.
  std::string output;
  std::string errors;
};

/// `word` in quotes.
std::string for_shell(const std::string& word);

Outcome run_shell(const std::string& command, const TemporaryFolder& folder);

bool has_program(const std::string& name);

}  // namespace texc::test
