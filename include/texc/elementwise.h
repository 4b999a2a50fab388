#pragma once

#include <functional>
#include <string>
#include <vector>

#include "texc/tensor.h"

namespace texc {

/// A stage that holds `function` of an element from each of `operands`. They broadcast as those of
/// the library's operators do: an extent that is the constant 1 stretches, and the others must
/// agree.
Tensor elementwise(const std::vector<Tensor>& operands,
                   const std::function<Expr(const std::vector<Expr>&)>& function,
                   std::string name = "elementwise");

}  // namespace texc
