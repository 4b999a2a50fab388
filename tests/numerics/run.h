#pragma once

#include <string>
#include <vector>

#include "support/cuda.h"
#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::test {

/// The first output of `.te` text on the tested device, first with its sizes compiled in and then
/// with symbolic ones.
inline std::vector<Array> run_both_ways(const std::string& text, List<View> inputs,
                                        const Sizes& sizes = {}) {
  const Program program = parse_program(text);
  BuildOptions options{.schedule = program.schedule, .target = tested_device()};
  const Array symbolic =
      run_from_host(build(program.inputs, program.outputs, options), inputs, sizes).front();
  options.sizes = solve_sizes(program.inputs, program.outputs, inputs, sizes);
  return {run_from_host(build(program.inputs, program.outputs, options), inputs).front(), symbolic};
}

inline Array interpreted(const std::string& text, List<View> inputs, const Sizes& sizes = {}) {
  const Program program = parse_program(text);
  return interpret(program.inputs, program.outputs, inputs, sizes).front();
}

}  // namespace texc::test
