#include "tools/run_texc.h"

#include <fmt/core.h>

namespace texc::test {

Outcome run_texc(const std::vector<std::string>& arguments, const TemporaryFolder& folder,
                 const std::string& before, const std::string& after) {
  std::string command = for_shell(TEXC_PROGRAM);
  for (const std::string& argument : arguments) command += " " + for_shell(argument);
  return run_shell(fmt::format("{} {} {}", before, command, after), folder);
}

}  // namespace texc::test
