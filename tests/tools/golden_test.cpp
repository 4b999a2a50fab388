// What `texc lower` prints for each program in tests/tools/golden, against the file beside it. To
// accept a change, run `TEXC_UPDATE_GOLDEN=1 ./dev test -R Golden` and read the diff.

#include <cstdlib>
#include <iterator>
#include <sstream>

#include "tools/run_texc.h"

namespace texc::test {
namespace {

/// The first line of a program gives its flags: "#: lower --size n=8".
std::vector<std::string> command_for(const std::string& text) {
  std::istringstream line(text.substr(2, text.find('\n') - 2));
  return {std::istream_iterator<std::string>(line), {}};
}

class Golden : public ::testing::TestWithParam<std::string> {};

TEST_P(Golden, Lower) {
  std::filesystem::path path = TEXC_SOURCE_DIR "/tests/tools/golden/" + GetParam();
  std::vector<std::string> command = command_for(read_file(path));
  command.push_back(path);
  const Outcome outcome = run_texc(command, TemporaryFolder());
  ASSERT_EQ(outcome.status, 0) << outcome.errors;

  path.replace_extension(".txt");
  if (std::getenv("TEXC_UPDATE_GOLDEN") != nullptr) write_file(path, outcome.output);
  EXPECT_EQ(outcome.output, read_file(path));
}

INSTANTIATE_TEST_SUITE_P(, Golden, ::testing::ValuesIn(programs_in("tests/tools/golden")),
                         name_of_file);

}  // namespace
}  // namespace texc::test
