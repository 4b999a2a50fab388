#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "texc/schedule.h"
#include "texc/tensor.h"

namespace texc {

/// What a file defines: the arguments of `build`. Each tensor has the name that the file gives it.
struct Program {
  std::vector<Tensor> inputs;                       ///< The placeholders, in the order of a call.
  std::vector<Tensor> outputs;                      ///< The results, likewise.
  std::optional<Schedule> schedule = std::nullopt;  ///< Its own, for `BuildOptions::schedule`.
};

/// The program that `text` defines in the `.te` language. Errors, now and in `build`, point into it
/// under the name `filename`.
Program parse_program(std::string_view text, std::string filename = "<text>");

/// The program in a `.te` or `.onnx` file.
Program load_program(const std::string& path);

}  // namespace texc
