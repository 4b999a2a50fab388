#pragma once

#include <string>
#include <vector>

#include "texc/tensor.h"

namespace texc {

/// Reverse-mode differentiation: the gradient, with respect to each of `inputs`, of the sum of
/// `outputs[i] * seeds[i]` over all elements and all `i`. Without `seeds`, each is all ones.
///
/// An input is any float tensor, a placeholder or a stage. The results are ordinary tensors, which
/// can be differentiated again. They take `names`; by default the gradient of X is called dX.
std::vector<Tensor> gradient(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                             const std::vector<Tensor>& seeds = {},
                             const std::vector<std::string>& names = {});

}  // namespace texc
