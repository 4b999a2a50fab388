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

/// The text of a program of the speed suite, with another type in place of `float32` for its
/// inputs.
inline std::string workload(const std::string& name, const std::string& dtype = "float32") {
  std::string text = read_file(source_path("bench/workloads/" + name + ".te"));
  const std::string usual = ": float32[";
  for (std::size_t at = 0; (at = text.find(usual, at)) != std::string::npos; ++at)
    text.replace(at, usual.size(), ": " + dtype + "[");
  return text;
}

/// Whether the GPU agrees with the interpreter, with the sizes compiled in and left symbolic.
inline ::testing::AssertionResult matches_both_ways(std::string_view text, const Sizes& sizes,
                                                    Trial trial = {.options = on_gpu}) {
  const ::testing::AssertionResult fixed = matches_interpreter(text, sizes, trial);
  trial.dynamic = true;
  return fixed ? matches_interpreter(text, sizes, trial) : fixed;
}

}  // namespace texc::test
