#pragma once

// The tensor graph. A stage refers to its producers through the `Op::Read` nodes in its
// expressions, so the outputs of a program keep all of it alive.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/node.h"
#include "ir/operator_call.h"
#include "ir/reduction.h"
#include "texc/error.h"
#include "texc/tensor.h"

namespace texc::ir {

enum class StageKind : std::uint8_t { Placeholder, Constant, Compute, Scatter, Scan, Extern };

struct Stage {
  struct Output {
    std::string name;
    DType dtype;
  };

  StageKind kind = StageKind::Placeholder;
  std::vector<Output> outputs;
  Shape shape;  ///< Of every output.
  SourceLocation location = SourceScope::current();

  /// Compute and Scan: an axis per dimension. Scatter: the iteration domain.
  std::vector<Axis> axes;
  /// Compute: the elements, one per output. Scatter and Scan: the operands to combine.
  std::vector<Expr> values;

  /// Scatter and Scan. Its types are those of the outputs, and never a half type: such a tensor is
  /// a `float32` stage between two casts.
  std::shared_ptr<const Combiner> combiner;
  /// Scatter: where each value goes, and whether it counts.
  std::vector<Expr> index;
  Expr where = true;
  /// Scan: the dimension along which it runs.
  int along = 0;

  /// Tensors that are used whole. Scatter: the initial value of each output. Extern: the inputs.
  std::vector<Tensor> operands;
  HostFunction function;      ///< Extern.
  std::optional<Array> data;  ///< Constant.

  /// The innermost operator call that made the stage, if any.
  OperatorCallPtr call = OperatorScope::current();

  const std::string& name() const { return outputs.front().name; }
  /// Every expression that the stage evaluates, the bounds of its axes included.
  std::vector<Expr> expressions() const;
  /// The tensors that it reads, each once.
  std::vector<Tensor> inputs() const;
};

using StagePtr = std::shared_ptr<const Stage>;

/// Checks a stage and returns its outputs.
std::vector<Tensor> define(Stage stage);

/// The tensor that an `Op::Read` node reads.
inline Tensor tensor_of(const Expr& read) {
  return {std::static_pointer_cast<const Stage>(read->payload), static_cast<int>(read->value)};
}

/// The axes and combiner operands that `e` uses but does not itself reduce over.
std::vector<Expr> free_variables(const Expr& e);

/// The same for many expressions, sharing the work.
class FreeVariables {
 public:
  const std::vector<Expr>& operator()(const Expr& e);

 private:
  std::vector<Expr> of_reduction(const Reduction& reduction);
  void add(std::vector<Expr>& found, const Expr& e, const std::vector<Expr>& bound);

  ExprMap<std::vector<Expr>> done_;
};

}  // namespace texc::ir
