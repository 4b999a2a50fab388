#include <gtest/gtest.h>

#include "support/files.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

TEST(Manual, EachProgramInItCompiles) {
  const std::string page = read_file(TEXC_SOURCE_DIR "/docs/language.md");
  const std::string fence = "```\n";
  int programs = 0;
  for (std::size_t start = page.find(fence); start != std::string::npos; ++programs) {
    start += fence.size();
    const std::size_t end = page.find(fence, start);
    ASSERT_NE(end, std::string::npos);
    const Program program = parse_program(page.substr(start, end - start));
    EXPECT_NO_THROW(build(program.inputs, program.outputs, {.schedule = program.schedule}))
        << programs;
    start = page.find(fence, end + fence.size());
  }
  EXPECT_GT(programs, 0);
}

}  // namespace
}  // namespace texc::test
