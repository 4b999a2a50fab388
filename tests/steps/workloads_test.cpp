// The programs of the benchmark's recurrence group, in every form that a program can take.

#include "measure/sizes.h"
#include "support/cuda.h"
#include "support/files.h"
#include "support/printed.h"
#include "support/programs.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

/// Rounding errors grow from step to step.
constexpr Tolerance of_many_steps{2e-3, 2e-3};

class Recurrences : public ::testing::TestWithParam<std::string> {
 protected:
  Sizes sizes(std::int64_t least) const {
    Sizes all;
    for (const std::string& name : measure::size_names(program.inputs, program.outputs))
      all[name] = name == "words" || name == "m" ? 67 : least + std::ssize(all);
    return all;
  }

  const Program program = load_program(source_path("bench/recurrences/" + GetParam()));
  const BuildOptions options{.target = tested_device(), .threads = 2};
};

TEST_P(Recurrences, MatchTheInterpreter) {
  for (const bool dynamic : {false, true})
    EXPECT_TRUE(matches_interpreter(program, sizes(5), {dynamic, options, 1, of_many_steps}));
}

TEST_P(Recurrences, SurviveTheScheduleOfLargeSizes) {
  BuildOptions large = options;
  large.sizes = sizes(256);
  BuildOptions small = options;
  small.schedule = parse_schedule(lower(program.inputs, program.outputs, large, Form::Schedule));
  EXPECT_TRUE(matches_interpreter(program, sizes(7), {false, small, 1, of_many_steps}));
}

TEST_P(Recurrences, Print) { EXPECT_TRUE(prints_faithfully(program, sizes(3))); }

INSTANTIATE_TEST_SUITE_P(, Recurrences, ::testing::ValuesIn(programs_in("bench/recurrences")),
                         name_of_file);

}  // namespace
}  // namespace texc::test
