#pragma once

#include <array>
#include <string>

#include "ops/shapes.h"

namespace texc::ops {

/// The first `count` elements of `x` in sorted order along dimension `d`, and their positions.
Tensors sorted_along(const Tensor& x, int d, const Expr& count, bool is_descending,
                     const std::array<std::string, 2>& names);

}  // namespace texc::ops
