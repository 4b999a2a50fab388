#pragma once

#include "ir/gradient/sweep.h"

namespace texc::ir {

/// Passes the adjoint of one result of a stage on to the active tensors that the stage uses.
void differentiate(const Tensor& result, const TensorAdjoint& adjoint, Activity& active,
                   const Sweep::Sink& sink);

}  // namespace texc::ir
