#pragma once

#include <vector>

#include "ir/stage.h"

namespace texc::ir {

/// A whole program, checked.
struct Graph {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// The inputs, then all that the outputs need: producers before their readers.
  std::vector<StagePtr> stages;
  /// The symbolic sizes, in order of first use. Their names differ.
  std::vector<Expr> sizes;

  Graph(std::vector<Tensor> placeholders, std::vector<Tensor> results);
};

/// `roots` and all that they need, producers first.
std::vector<StagePtr> stages_behind(const std::vector<Tensor>& roots);

}  // namespace texc::ir
