#pragma once

#include "frontend/onnx/save/expression_writer.h"

namespace texc::onnx_io {

/// A reduction: a MatMul or an Einsum for a sum of products, and otherwise a Reduce node.
Value write_reduction(ExpressionWriter& writer, const Expr& e, bool guarded);

/// Throws unless ONNX has a form for the reducer.
void expect_builtin(const ir::Combiner& combiner);

/// Axes from 0 to an extent, which stand for axes with any bounds. Where they cover more points
/// than those, `inside` tells which count.
struct Box {
  Variables axes;
  ir::Substitution originals;
  Expr inside = true;
};

/// `uses` holds the expressions that are evaluated at each point.
Box box_for(ExpressionWriter& writer, const std::vector<Axis>& axes, const std::vector<Expr>& uses);

}  // namespace texc::onnx_io
