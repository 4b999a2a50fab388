#pragma once

// From a request to what the library takes.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "command_line.h"
#include "texc/program.h"

namespace texc::cli {

std::vector<std::string> names_of(const std::vector<Tensor>& tensors);

/// The program, once each name on the command line is known to be one of its own. An ONNX model
/// takes in the sizes, and the inputs that decide a shape, as it loads; `request` then loses them.
Program load_checked(Request& request);
/// The part of `load_checked` that reads arrays, for a caller that does not want it timed.
void read_arguments_of_model(Request& request);

/// The array for each of the program's inputs that has a file, checked for type and rank.
std::vector<std::optional<Array>> load_inputs(const Request& request, const Program& program);

/// The sizes on the command line, and those that the shapes of the given files decide.
Sizes all_sizes(const Request& request, const Program& program,
                const std::vector<std::optional<Array>>& loaded);

/// `sizes` are compiled in unless the request is for dynamic code.
BuildOptions build_options(const Request& request, const Program& program, const Sizes& sizes);

/// Builds the kernel and lets go of the program, so that a model's weights are freed as they are
/// packed.
Kernel build_alone(const Request& request, Program program, const Sizes& sizes);

/// Host arrays as a kernel for that device takes them: themselves, or copies on the GPU.
std::vector<Array> on_device(Device device, std::vector<Array> arrays);

}  // namespace texc::cli
