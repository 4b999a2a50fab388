#pragma once

// Stages as ONNX nodes. An expression becomes a tensor with a dimension for each axis that it uses,
// so arithmetic broadcasts, a read moves or gathers, and a reduction removes dimensions.

#include <array>
#include <string>
#include <vector>

#include "frontend/onnx/save/graph_builder.h"
#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::onnx_io {

class ExpressionWriter {
 public:
  /// `fixed` holds the sizes that are constants in the model.
  ExpressionWriter(GraphBuilder& graph, ir::Substitution fixed)
      : graph_(graph), fix_(std::move(fixed)) {}

  GraphBuilder& graph() const { return graph_; }
  /// `e` with the fixed sizes put in, simplified.
  Expr fixed(const Expr& e);
  /// Finds a formula for each size that the shapes of `inputs` decide.
  void solve_sizes(const std::vector<Tensor>& inputs);

  /// Expressions of sizes, as a scalar and as an `int64` vector.
  std::string scalar(const Expr& e);
  std::string sizes(const Shape& shape);
  /// One result of a stage.
  std::string write(const Tensor& tensor);

 private:
  using Variables = std::vector<Expr>;

  struct Value {
    std::string name;
    Variables axes;  ///< One for each dimension.
  };

  /// Axes from 0 to an extent, which stand for axes with any bounds. Where they cover more points
  /// than those, `inside` tells which count.
  struct Box {
    Variables axes;
    ir::Substitution originals;
    Expr inside = true;
  };

  // expression_writer.cpp. A guarded expression counts only at some points, and may read out of
  // range at the others.
  Value evaluate(const Expr& e, bool guarded);
  Value translate(const Expr& e, bool guarded);
  Value variable(const Expr& e);
  /// A variable that stands for `value` in further expressions.
  Expr bind(Value value, DType dtype);
  Variables axes_in(const std::vector<Value>& values) const;
  /// `value` with its dimensions in the order of `axes`, so that it broadcasts to them.
  std::string aligned(const Value& value, const Variables& axes);
  /// The same, with their very shape.
  std::string spread(const Value& value, const Variables& axes);
  bool proves(const Expr& condition) const;
  const Expr& extent_of(const Expr& axis) const { return extents_.at(axis); }

  // write_read.cpp
  Value read(const Expr& e, bool guarded);
  std::string confine(const Tensor& tensor, std::vector<Expr>& index);
  Value gather_together(const std::string& source, std::vector<Expr>& index, Shape& shape,
                        bool guarded);
  Value pick(Value source, const Expr& index, const Expr& extent, bool guarded);

  // write_reduction.cpp
  /// `uses` holds the expressions that are evaluated at each point.
  Box box_for(const std::vector<Axis>& axes, const std::vector<Expr>& uses);
  Value reduce(const Expr& e, bool guarded);
  Value fold(const char* type, const Value& value, const Variables& axes);
  Value contract(const Expr& term, DType dtype, const Variables& axes, bool guarded);

  // write_stage.cpp
  std::string write_scatter(const ir::Stage& stage);
  std::string write_scan(const ir::Stage& stage);
  std::string write_order(const Tensor& tensor);
  Tensor top_positions(const Tensor& keys, const Expr& count, bool is_descending);
  std::string write_map(const std::vector<Axis>& axes, const Expr& element);
  Expr prepared(const Expr& e);

  GraphBuilder& graph_;
  ir::Substituter fix_;
  ir::ExprMap<Expr> extents_;
  /// By whether the expression was guarded.
  std::array<ir::ExprMap<Value>, 2> done_;
};

/// Throws unless ONNX has a form for the reducer.
void expect_builtin(const ir::Combiner& combiner);

}  // namespace texc::onnx_io
