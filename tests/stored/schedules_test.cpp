#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/programs.h"

namespace texc::test {
namespace {

TEST(StoredSchedules, OneForOlderInnerStagesGivesWayToTheAutomaticOne) {
  const Program program = load_program(source_path("tests/stored/data/layer_norm_0.1.te"));
  EXPECT_FALSE(program.schedule.has_value());
  EXPECT_TRUE(matches_interpreter(program, {{"n", 3}, {"m", 50}}));
}

const std::string norm = "placeholder X: float32[n, m]\nlet Y = layer_norm(X)\noutput Y\n";

TEST(StoredSchedules, OneThatStillFitsIsKept) {
  const Program plain = parse_program(norm);
  const std::string printed = lower(plain.inputs, plain.outputs, {}, Form::Schedule);
  EXPECT_TRUE(parse_program(norm + printed).schedule.has_value());
}

TEST(StoredSchedules, AMistakeInOneWrittenByHandIsAnError) {
  const Program program =
      parse_program(norm + "schedule {\n  # Y in vectors.\n  split Y_mean.q 8\n}\n");
  EXPECT_TRUE(
      refuses([&] { lower(program.inputs, program.outputs, {.schedule = program.schedule}); },
              {"Y_mean has no loop called q"}));
}

}  // namespace
}  // namespace texc::test
