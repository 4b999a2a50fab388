// A directive that is defined in this one file, as a new one in the library would be.

#include <gtest/gtest.h>

#include <algorithm>

#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"
#include "support/errors.h"
#include "support/programs.h"

namespace texc::schedule {
namespace {

LoopId in_vectors(Plan& plan, const LoopId& loop, std::int64_t width, const NewName& outer) {
  const SplitLoops loops = split(plan, loop, width, outer, {});
  vectorize(plan, loops.inner);
  return loops.outer;
}

const Definition<in_vectors> in_vectors_directive({
    .name = "in_vectors",
    .parameters = {"loop", "width"},
    .new_names = {"outer"},
    .example = "in_vectors C.j 8 [as outer]",
    .summary = "Runs a loop a vector at a time.",
});

const std::string doubling = "placeholder X: float32[n]\ncompute Y[i: n] = 2 * X[i]\noutput Y\n";

TEST(ANewDirective, IsParsedPrintedAndApplied) {
  const std::string block = "schedule {\n  in_vectors Y.i 8 as step\n  parallel Y.step\n}\n";
  const Program program = parse_program(doubling + block);
  EXPECT_EQ(to_string(program.schedule.value()), block);
  EXPECT_TRUE(test::mentions(lower(program.inputs, program.outputs, {.schedule = program.schedule}),
                             {"for step in", "vectorized for i_inner in 0..8"}));
  EXPECT_TRUE(test::matches_interpreter(program, {{"n", 21}}, {.dynamic = true}));
}

TEST(ANewDirective, HasItsFormChecked) {
  EXPECT_TRUE(test::refuses([] { Schedule().add("in_vectors Y.i wide"); },
                            {"needs a positive number", "in_vectors C.j 8 [as outer]"}));
  EXPECT_TRUE(test::refuses([] { Schedule().add("in_vectors Y.i 8 as a b"); }, {"takes 1 name"}));
  EXPECT_TRUE(
      test::refuses([] { Schedule().add("in_vector Y.i 8"); }, {"did you mean in_vectors"}));
}

TEST(ANewDirective, IsListedForTheBindings) {
  const std::vector<DirectiveForm> forms = directive_forms();
  const auto form = std::ranges::find(forms, "in_vectors", &DirectiveForm::name);
  ASSERT_NE(form, forms.end());
  EXPECT_EQ(form->parameters, (std::vector<std::string>{"loop", "width"}));
}

TEST(Directives, EachTakesItsOwnExample) {
  for (const DirectiveForm& form : directive_forms()) {
    std::string line = form.example;
    std::erase_if(line, [](char c) { return c == '[' || c == ']'; });
    EXPECT_EQ(to_string(Schedule().add(line)), "schedule {\n  " + line + "\n}\n");
  }
}

}  // namespace
}  // namespace texc::schedule
