#include "ir/graph.h"
#include "support/files.h"
#include "support/programs.h"

namespace texc::test {
namespace {

class Examples : public ::testing::TestWithParam<std::string> {};

TEST_P(Examples, MatchTheInterpreter) {
  const Program program = load_program(TEXC_SOURCE_DIR "/examples/" + GetParam());
  Sizes sizes;
  for (const Expr& size : ir::Graph(program.inputs, program.outputs).sizes) {
    sizes.emplace(ir::name_of(size), 19 + 6 * std::ssize(sizes));
  }
  EXPECT_TRUE(matches_interpreter(program, sizes));
  EXPECT_TRUE(matches_interpreter(program, sizes, {.dynamic = true}));
}

INSTANTIATE_TEST_SUITE_P(, Examples, ::testing::ValuesIn(programs_in("examples")), name_of_file);

}  // namespace
}  // namespace texc::test
