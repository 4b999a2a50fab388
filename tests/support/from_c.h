#pragma once

// Running a program ahead of time, from C.

#include <string>
#include <vector>

#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::test {

inline constexpr const char* aarch64 = "aarch64-linux-gnu";

/// Whether this texc and this machine can build and emulate code for `aarch64`.
bool can_run_aarch64();

/// Like `build(...).run(...)`, but through an object file and a C program, which is emulated if the
/// options have a triple. What the kernel reports is thrown as an `Error`.
std::vector<Array> run_from_c(const Program& program, const BuildOptions& options,
                              List<View> inputs, const Sizes& sizes = {});

}  // namespace texc::test
