#pragma once

#include <optional>
#include <vector>

#include "ir/definitions.h"
#include "ir/stage.h"

namespace texc::ir {

/// A whole program, checked.
struct Graph {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// The inputs, then all that the outputs need: producers before their readers. A state counts as
  /// having no producer; evaluation_order.h has the order in which to compute.
  std::vector<StagePtr> stages;
  /// The symbolic sizes, in order of first use.
  std::vector<Expr> sizes;
  /// For each of those that the program computes, the scalar that holds it.
  ExprMap<Tensor> computed_sizes;
  Definitions definitions;

  /// `sources` are for computed sizes whose own have been rebuilt.
  Graph(std::vector<Tensor> placeholders, std::vector<Tensor> results,
        ExprMap<Tensor> sources = {});

  /// Those of `sizes`, made distinct. Two that are called `n` become `n_1` and `n_2`, so that no
  /// value that is given for `n` reaches the wrong one. The first computed size keeps its name.
  std::vector<std::string> size_names() const;
  /// The position of the input whose place an output is declared to take, if any.
  std::optional<std::size_t> input_updated_by(const Tensor& output) const;
};

/// `roots` and all that they need, producers first.
std::vector<StagePtr> stages_behind(const std::vector<Tensor>& roots);

/// The computed sizes in a stage's shape and expressions.
std::vector<Expr> computed_sizes_in(const Stage& stage);

}  // namespace texc::ir
