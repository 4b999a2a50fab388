#pragma once

// An ONNX graph computes its shapes with ordinary nodes, which load as ordinary stages. Where a
// shape is needed, those stages are evaluated here, with symbolic sizes left as they are. So every
// operator folds, a host's own too, and what only shapes needed is not among the outputs' stages.

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/stage.h"

namespace texc::onnx_io {

class ShapeArithmetic {
 public:
  /// `argument_for` gives the value of an input, or throws.
  explicit ShapeArithmetic(std::function<Array(const Tensor&)> argument_for)
      : argument_for_(std::move(argument_for)) {}

  /// The elements in row-major order, in their own type: constants, or expressions of sizes.
  std::vector<Expr> elements(const Tensor& tensor);

 private:
  class Evaluation;
  /// An array, or a list for each output.
  struct Contents {
    std::optional<Array> array;
    std::vector<std::vector<Expr>> outputs;
  };

  void evaluate_behind(const ir::StagePtr& root);
  Expr element(const Tensor& tensor, std::int64_t offset) const;

  std::function<Array(const Tensor&)> argument_for_;
  std::unordered_map<ir::StagePtr, Contents> known_;
};

/// The constant that an array holds at `offset`.
Expr constant_at(const Array& array, std::int64_t offset);

}  // namespace texc::onnx_io
