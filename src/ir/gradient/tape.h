#pragma once

#include <vector>

#include "ir/stage.h"

namespace texc::ir {

/// One step of a program, as differentiation sees it: a stage, or a whole call of an operator that
/// has a gradient of its own.
struct TapeEntry {
  StagePtr stage;
  OperatorCallPtr call;
  std::vector<Tensor> inputs = {};
};

/// The steps that lead to `outputs`, producers first.
std::vector<TapeEntry> tape_of(const std::vector<Tensor>& outputs);

/// All results of a call. Those that no one kept are defined again.
std::vector<Tensor> results_of(const OperatorCallPtr& call);

}  // namespace texc::ir
