#pragma once

// Kernels as bytes or files, which every later release of texc can open on any machine.
// docs/saved-kernels.md has the format.

#include <string>
#include <string_view>

#include "texc/kernel.h"
#include "texc/program.h"

namespace texc {

/// The kernel's program, options and machine code. It is an error if the kernel was not built
/// `savable`, or has an extern stage.
std::string serialize(const Kernel& kernel);
/// The same without the machine code, which `deserialize` then makes anew. The bytes are far fewer,
/// and depend only on the program and its options.
std::string serialize_without_code(const Kernel& kernel);

/// Uses the machine code if it is what this texc would make on this machine, and otherwise compiles
/// the program again. Damaged bytes are an error. Like a library, they must come from a source that
/// you trust.
Kernel deserialize(std::string_view bytes);

/// The same, with a file. If saving fails, no file is left, or the one at `path` stays as it was.
void save_kernel(const std::string& path, const Kernel& kernel);
Kernel load_kernel(const std::string& path);

/// A copy of the program of a kernel that can be saved, to build it with other options. It computes
/// the same, but no longer knows which operators made its stages.
Program program_of(const Kernel& kernel);
/// The options that such a kernel was built with, so far as they decide its code.
BuildOptions options_of(const Kernel& kernel);

}  // namespace texc
