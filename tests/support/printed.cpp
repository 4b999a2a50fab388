#include "support/printed.h"

#include <optional>
#include <stdexcept>

#include "ir/graph.h"
#include "measure/random_inputs.h"
#include "support/expected.h"
#include "texc/text.h"

namespace texc::test {
namespace {

void demand(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

template <typename Action>
auto unless_refused(Action action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void demand_same_results(const Program& program, const Program& copy, const Sizes& sizes,
                         const std::vector<Array>& inputs) {
  std::vector<View> arguments(inputs.begin(), inputs.end());
  const auto run = [&](const Program& p) {
    return unless_refused([&] { return interpret(p.inputs, p.outputs, arguments, sizes); });
  };
  const auto expected = run(program);
  for (const ir::StagePtr& stage : ir::stages_behind(program.outputs)) {
    if (stage->data && stage->data->size() > 256) arguments.push_back(*stage->data);
  }
  const auto actual = run(copy);
  demand(actual.has_value() == expected.has_value(), "only one of them is refused");
  if (!actual || !expected) return;
  for (std::size_t i = 0; i < expected->size(); ++i) {
    const ::testing::AssertionResult agree = arrays_agree(actual->at(i), (*expected)[i]);
    demand(agree, agree.message());
  }
}

void demand_same_schedule(const Program& program, const Program& copy, const Sizes& sizes) {
  const auto schedule_of = [&](const Program& p) {
    return lower(p.inputs, p.outputs, {.sizes = sizes, .threads = 4}, Form::Schedule);
  };
  const std::optional<std::string> expected = unless_refused([&] { return schedule_of(program); });
  if (!expected) return;
  const std::string actual = schedule_of(copy);
  if (copy.inputs.size() == program.inputs.size()) {
    demand(actual == *expected, "the text gets\n" + actual + "and not\n" + *expected);
  }
  lower(program.inputs, program.outputs, {.schedule = parse_schedule(actual), .sizes = sizes});
  if (actual == *expected) return;
  lower(copy.inputs, copy.outputs, {.schedule = parse_schedule(*expected), .sizes = sizes});
}

}  // namespace

::testing::AssertionResult prints_faithfully(const Program& program, const Sizes& sizes,
                                             const std::vector<Array>& inputs) {
  const std::string text = to_string(program);
  try {
    const Program copy = parse_program(text);
    demand(copy.schedule.has_value() == program.schedule.has_value(), "the schedule is lost");
    demand_same_results(program, copy, sizes, inputs);
    demand_same_schedule(program, copy, sizes);
    if (!sizes.empty()) demand_same_schedule(program, copy, {});
  } catch (const std::exception& error) {
    return ::testing::AssertionFailure() << error.what() << "\n" << text;
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult prints_faithfully(const Program& program, const Sizes& sizes) {
  return prints_faithfully(program, sizes, measure::random_inputs(program, sizes, 1));
}

}  // namespace texc::test
