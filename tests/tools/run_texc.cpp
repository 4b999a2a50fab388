#include "tools/run_texc.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>

namespace texc::test {
namespace {

std::string for_shell(const std::string& word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

}  // namespace

Outcome run_texc(const std::vector<std::string>& arguments, const TemporaryFolder& folder,
                 const std::string& before, const std::string& after) {
  std::string command = for_shell(TEXC_PROGRAM);
  for (const std::string& argument : arguments) command += " " + for_shell(argument);
  const TemporaryFolder streams;
  command =
      fmt::format("cd {} && ({} {} {}) </dev/null >{} 2>{}", for_shell(folder.path()), before,
                  command, after, for_shell(streams / "output"), for_shell(streams / "errors"));
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(streams / "output"), read_file(streams / "errors")};
}

}  // namespace texc::test
