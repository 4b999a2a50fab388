#pragma once

// An ONNX graph computes its shapes with ordinary nodes, which load as ordinary stages. Where a
// shape is needed, those stages are evaluated here, with symbolic sizes left as they are. So every
// operator folds, a host's own too, and what only shapes needed is not among the outputs' stages.
//
// What depends on the data of a call stays a read of its stage, and becomes a size from data.

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/stage.h"

namespace texc::onnx_io {

class ShapeArithmetic {
 public:
  /// The inputs whose arrays the caller has given.
  struct Arguments {
    std::function<bool(const Tensor&)> has;
    /// Makes the input a constant.
    std::function<Array(const Tensor&)> take;
  };

  explicit ShapeArithmetic(Arguments arguments) : arguments_(std::move(arguments)) {}

  /// What may happen to the inputs in `Arguments` that a tensor depends on.
  enum class Inputs : std::uint8_t {
    MayBeTaken,  ///< They become constants, if that makes all of the tensor known.
    StayData,    ///< They are read at each call.
  };

  /// The elements in row-major order, in their own type: constants, expressions of sizes, or
  /// expressions that read other tensors.
  std::vector<Expr> elements(const Tensor& tensor, Inputs inputs = Inputs::MayBeTaken);

  /// An element as an extent. What it reads becomes a size called `name`, once for all its uses.
  Expr size_of(const Expr& element, const std::string& name);

 private:
  class Evaluation;
  /// An array, or a list for each output.
  struct Contents {
    std::optional<Array> array;
    std::vector<std::vector<Expr>> outputs;
  };
  /// What it takes to know a stage's elements, from the least.
  enum class Need : std::uint8_t { Sizes, Arguments, Data };

  Need need_of(const ir::StagePtr& root);
  void evaluate_behind(const ir::StagePtr& root, Need most);
  Expr element(const Tensor& tensor, const std::vector<Expr>& index) const;

  Arguments arguments_;
  std::unordered_map<ir::StagePtr, Need> needs_;
  std::unordered_map<ir::StagePtr, Contents> known_;
  /// The same for the stages that only do arithmetic on data.
  std::unordered_map<ir::StagePtr, Contents> from_data_;
  ir::ExprMap<Expr> sizes_;
};

/// The constant that an array holds at `offset`.
Expr constant_at(const Array& array, std::int64_t offset);

}  // namespace texc::onnx_io
