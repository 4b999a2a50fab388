#pragma once

#include <algorithm>
#include <string>

#include "support/files.h"
#include "support/programs.h"

namespace texc::test {

inline const BuildOptions on_gpu{.target = Device::Cuda};

/// `program` with a schedule block of directives that are separated by ";".
inline std::string scheduled(std::string_view program, std::string directives) {
  std::ranges::replace(directives, ';', '\n');
  return std::string(program) + "schedule {\n" + directives + "\n}\n";
}

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

/// The text of a program of the speed suite, with another type in place of `float32` for its
/// inputs.
inline std::string workload(const std::string& name, const std::string& dtype = "float32") {
  return replaced(read_file(source_path("bench/workloads/" + name + ".te")), ": float32[",
                  ": " + dtype + "[");
}

/// The automatic schedule, as text. Any factor works on any size, so small sizes can then test it.
inline std::string schedule_at(std::string_view text, const Sizes& sizes,
                               BuildOptions options = on_gpu) {
  const Program program = parse_program(text);
  options.sizes = sizes;
  return lower(program.inputs, program.outputs, options, Form::Schedule);
}

/// Whether the GPU agrees with the interpreter, with the sizes compiled in and left symbolic.
inline ::testing::AssertionResult matches_both_ways(std::string_view text, const Sizes& sizes,
                                                    Trial trial = {.options = on_gpu}) {
  const ::testing::AssertionResult fixed = matches_interpreter(text, sizes, trial);
  trial.dynamic = true;
  return fixed ? matches_interpreter(text, sizes, trial) : fixed;
}

}  // namespace texc::test
