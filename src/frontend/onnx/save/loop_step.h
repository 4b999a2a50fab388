#pragma once

// One step of a recurrence as a program of its own, which is what ONNX's Loop has for a body. Each
// stage loses its dimension of time, and what it reads of earlier steps is carried along:
//
//     H[t, i] = X[t, i] + select(t > 0, H[t - 1, i], 0)
//
//     H_step[i] = X[step, i] + select(step > 0, H_before[i], 0),  and H_before becomes H_step

#include <map>
#include <vector>

#include "ir/evaluation_order.h"
#include "ir/tensor_key.h"

namespace texc::onnx_io {

struct LoopStep {
  Expr count;     ///< How many steps there are.
  Tensor number;  ///< A scalar placeholder that counts them from 0, whichever way time runs.

  /// A placeholder that starts as zeros, and its value in the next step.
  struct Carried {
    Tensor before;
    Tensor after;
  };
  std::vector<Carried> carried;
  /// The present step of each tensor of the loop.
  std::map<ir::TensorKey, Tensor> slices;
  /// Those of the loops within the step.
  std::vector<ir::StateDefinition> states;
};

LoopStep step_of(const ir::StepLoop& loop, const ir::Definitions& definitions);

}  // namespace texc::onnx_io
