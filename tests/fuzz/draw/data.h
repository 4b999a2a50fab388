#pragma once

#include <string>

#include "fuzz/trial.h"

namespace texc::fuzz {

/// The elements of an input. Each depends only on the input's name and on its own indices, so what
/// is left of a shrunk trial holds what it held before.
Array draw_data(const Tensor& input, const Trial& trial);

/// An input whose name ends with this holds indices into that dimension of `tensor`.
std::string index_suffix(const std::string& tensor, std::size_t dimension);

}  // namespace texc::fuzz
