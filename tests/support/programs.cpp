#include "support/programs.h"

#include <fmt/core.h>

#include "measure/random_inputs.h"
#include "support/cuda.h"

namespace texc::test {

::testing::AssertionResult matches_interpreter(const Program& program, const Sizes& sizes,
                                               const Trial& trial) {
  const std::vector<Array> arrays = measure::random_inputs(program, sizes, trial.seed);
  const std::vector<View> inputs(arrays.begin(), arrays.end());
  const std::vector<Array> expected = interpret(program.inputs, program.outputs, inputs, sizes);

  BuildOptions options = trial.options;
  if (!options.schedule) options.schedule = program.schedule;
  if (!trial.dynamic) options.sizes = sizes;
  const std::vector<Array> actual = run_from_host(build(program.inputs, program.outputs, options),
                                                  inputs, trial.dynamic ? sizes : Sizes());

  for (std::size_t i = 0; i < expected.size(); ++i) {
    ::testing::AssertionResult result = arrays_agree(
        actual.at(i), expected[i], trial.tolerance.value_or(rounding_of(expected[i].dtype())));
    if (result) continue;
    result << fmt::format(" in {}, with seed {} and {} sizes", program.outputs[i].name(),
                          trial.seed, trial.dynamic ? "symbolic" : "fixed");
    for (const auto& [name, value] : sizes) result << " " << name << "=" << value;
    return result;
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult matches_interpreter(std::string_view text, const Sizes& sizes,
                                               const Trial& trial) {
  return matches_interpreter(parse_program(text), sizes, trial);
}

}  // namespace texc::test
