// Matrix products, Einsum and Det.

#include <cmath>

#include "frontend/onnx/load/loaders.h"

namespace texc::onnx_io {
namespace {

/// Gemm for an `a` that is not a matrix: its leading dimensions become the rows of one.
Tensor gemm_of_rows(const OnnxNode& node, Tensors inputs, bool transpose_a,
                    const Attributes& attributes) {
  Tensor& a = inputs[0];
  ops::expect_rank_at_least(a, 1);
  ops::expect_rank(inputs[1], 2);
  if (transpose_a && a.rank() > 1) {
    Integers order = dimensions_from(0, a);
    std::swap(order.end()[-2], order.back());
    a = node.apply("transpose", {a}, {{"perm", order}});
  }
  const Expr& columns = inputs[1].shape()[node.integer("transB", 0) != 0 ? 0 : 1];
  const Shape shape = ops::with(a.shape(), a.rank() - 1, columns);
  if (inputs.size() > 2) inputs[2] = node.apply("broadcast_to", {inputs[2]}, {{"shape", shape}});
  for (std::size_t i = 0; i < inputs.size(); i += 2) {
    inputs[i] = node.apply("flatten", {inputs[i]}, {{"axis", -1}});
  }
  return node.apply("reshape", {node.apply("gemm", inputs, attributes)}, {{"shape", shape}});
}

Tensors load_gemm(const OnnxNode& node) {
  Tensors inputs{node.input(0), node.input(1)};
  if (node.has_input(2) && node.number("beta", 1) != 0) inputs.push_back(node.input(2));
  Attributes attributes{{"transpose_b", node.integer("transB", 0) != 0}};
  for (const char* name : {"alpha", "beta"}) {
    // A whole factor keeps a product of integers exact.
    const double factor = node.number(name, 1);
    const bool whole = is_integer(inputs[0].dtype()) && factor == std::trunc(factor);
    attributes.emplace_back(name, whole ? constant(factor, inputs[0].dtype()) : Expr(factor));
  }
  const bool transpose_a = node.integer("transA", 0) != 0;
  if (inputs[0].rank() != 2) return {gemm_of_rows(node, inputs, transpose_a, attributes)};
  attributes.emplace_back("transpose_a", transpose_a);
  return {node.apply("gemm", inputs, attributes)};
}

Tensors load_einsum(const OnnxNode& node) {
  return {node.apply("einsum", all_inputs(node), {{"equation", node.text("equation")}})};
}

Tensors load_grouped_matmul(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Tensor& groups = node.input(2);
  for (const Tensor& matrix : {x, groups}) ops::expect_rank(matrix, 2);
  const Tensor weights =
      node.integer("transB", 0) != 0 ? transposed(node, node.input(1), {0, 2, 1}) : node.input(1);
  const Tensor rows = reshaped(node, x, {x.shape()[0], 1, 1, x.shape()[1]});
  const Tensor products = node.apply("matmul", {rows, node.apply("gather", {weights, groups})});
  const Tensor y = node.apply("squeeze", {products}, {{"axis", 2}});
  return {node.has_input(3) ? node.apply("add", {y, node.apply("gather", {node.input(3), groups})})
                            : y};
}

}  // namespace

std::vector<OnnxLoader> contraction_loaders() {
  return {
      {"Det", 11, as_operator("det")},
      {"Einsum", 12, load_einsum},
      {"Gemm", 1, load_gemm},
      {"GroupedMatMul", 29, load_grouped_matmul},
      {"MatMul", 1, broadcasting("matmul", 2)},
  };
}

}  // namespace texc::onnx_io
