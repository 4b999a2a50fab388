#pragma once

#include <string_view>

#include "texc/view.h"

namespace texc::cli {

/// Prints an array to standard output in nested brackets, each number with the fewest digits that
/// identify it. If `abridged`, a large array shows only the ends of each dimension.
void print_array(std::string_view name, const Array& array, bool abridged);

}  // namespace texc::cli
