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

enum class StageKind : std::uint8_t {
  Placeholder,
  Constant,
  Compute,
  Scatter,
  Scan,
  /// The first elements of each row of its operand once that is sorted, and their positions.
  Order,
  Extern,
  /// It stands for the tensor that a `Recurrence` binds it to, so the graph itself has no cycle.
  State,
  /// Its first operand under another name. The others are pairs of a state and its definition.
  Recurrence,
  /// Its first operand under another name, as an output that replaces the second.
  Update,
};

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
  /// Order: the greatest come first.
  bool is_descending = false;

  /// Tensors that are used whole. Scatter: the initial value of each output. Extern: the inputs.
  std::vector<Tensor> operands;
  HostFunction function;      ///< Extern.
  std::optional<Array> data;  ///< Constant.

  /// The innermost operator call that made the stage, if any.
  OperatorCallPtr call = OperatorScope::current();

  /// Whether its shape or an expression has a size that the program computes. `define` finds out.
  bool uses_computed_size = false;

  const std::string& name() const { return outputs.front().name; }
  bool is_alias() const { return kind == StageKind::Recurrence || kind == StageKind::Update; }
  /// Every expression that the stage evaluates, the bounds of its axes included.
  std::vector<Expr> expressions() const;
  /// The tensors that it reads, each once.
  std::vector<Tensor> inputs() const;
};

using StagePtr = std::shared_ptr<const Stage>;

/// Checks a stage and returns its outputs.
std::vector<Tensor> define(Stage stage);

/// The first `count` elements of each row of `x` in sorted order, and their positions. NaN is the
/// greatest, and ties keep their order. The elements have 32 or 64 bits, and a row at least
/// `count`.
std::vector<Tensor> order(const Tensor& x, const Expr& count, bool is_descending,
                          std::vector<std::string> names);

/// `tensor` under another name, in a stage of its own.
Tensor copy_of(const Tensor& tensor, std::string name);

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
