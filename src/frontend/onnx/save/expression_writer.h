#pragma once

// Expressions as ONNX nodes. An expression becomes a tensor with a dimension for each axis that it
// uses, so arithmetic broadcasts, a read moves or gathers (write_read.h), and a reduction removes
// dimensions (write_reduction.h):
//
//     A[i, j] + 2 * B[j]     Add(A, Mul(2, B)), over the axes i and j
//
// A *guarded* expression counts only at some points, and may read out of range at the others.

#include <array>
#include <string>
#include <vector>

#include "frontend/onnx/save/graph_builder.h"
#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::onnx_io {

using Variables = std::vector<Expr>;

/// A value of the ONNX graph that holds an expression at all points of its axes.
struct Value {
  std::string name;
  Variables axes;  ///< One for each dimension.
};

class ExpressionWriter {
 public:
  /// `fixed` holds the sizes that are constants in the model.
  ExpressionWriter(GraphBuilder& graph, ir::Substitution fixed)
      : graph_(graph), fix_(std::move(fixed)) {}

  GraphBuilder& graph() const { return graph_; }
  /// `e` with the fixed sizes put in; and that, simplified.
  Expr with_fixed_sizes(const Expr& e) { return fix_(e); }
  Expr fixed(const Expr& e);
  /// Finds a formula for each size that the shapes of `inputs` decide.
  void solve_sizes(const std::vector<Tensor>& inputs);

  /// Expressions of sizes, as a scalar and as an `int64` vector.
  std::string scalar(const Expr& e);
  std::string sizes(const Shape& shape);

  /// A new axis from 0 to `extent`. Only such axes may be free in what is evaluated.
  Expr add_axis(const std::string& name, const Expr& extent);
  const Expr& extent_of(const Expr& axis) const { return extents_.at(axis); }
  /// Whether `condition` holds at all points of its axes.
  bool proves(const Expr& condition) const;

  Value evaluate(const Expr& e, bool guarded);
  /// A variable that stands for `value` in further expressions.
  Expr bind(Value value, DType dtype);
  /// `value` with its dimensions in the order of `axes`, so that it broadcasts to them.
  std::string aligned(const Value& value, const Variables& axes);
  /// The same, broadcast to their full shape.
  std::string expanded(const Value& value, const Variables& axes);

 private:
  Value translate(const Expr& e, bool guarded);
  Value variable(const Expr& e);

  GraphBuilder& graph_;
  ir::Substituter fix_;
  ir::ExprMap<Expr> extents_;
  /// By whether the expression was guarded.
  std::array<ir::ExprMap<Value>, 2> done_;
};

/// All axes of `values`, in the order of one that has them all, which then needs no transpose; else
/// outermost first.
Variables axes_in(const std::vector<Value>& values);

}  // namespace texc::onnx_io
