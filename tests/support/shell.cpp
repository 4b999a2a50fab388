#include "support/shell.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>

namespace texc::test {

std::string for_shell(const std::string& word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

Outcome run_shell(const std::string& command, const TemporaryFolder& folder) {
  const TemporaryFolder streams;
  const std::string line =
      fmt::format("cd {} && ({}) </dev/null >{} 2>{}", for_shell(folder.path()), command,
                  for_shell(streams / "output"), for_shell(streams / "errors"));
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(streams / "output"), read_file(streams / "errors")};
}

bool has_program(const std::string& name) {
  return run_shell("command -v " + for_shell(name), TemporaryFolder()).status == 0;
}

}  // namespace texc::test
