#pragma once

#include <vector>

#include "texc/ops.h"

namespace texc::ops {

std::vector<Tensor> einsum(const Call& call);

}  // namespace texc::ops
