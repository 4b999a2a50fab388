// Gathers and scatters. In ONNX, their indices count from the end if negative.

#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/load/node_reading.h"

namespace texc::onnx_io {
namespace {

/// The operator has the attribute from opset `since` on.
Load gathering(const char* op, const char* attribute, int since = 1) {
  return [=](const OnnxNode& node) {
    const std::int64_t value = integer_since(node, attribute, since);
    return Tensors{node.apply(op, all_inputs(node), {{attribute, value}, {"from_end", true}})};
  };
}

/// The library's word for the node's reduction. Bools add up by "or", and multiply by "and".
std::string reduction_of(const OnnxNode& node) {
  // Scatter, which ScatterElements has replaced, never had one.
  const bool has_one = node.reading().node.type != "Scatter" && has_since(node, "reduction", 16);
  std::string name = has_one ? node.text("reduction") : "none";
  const bool bools = node.input(0).dtype() == Bool;
  if (name == "none") return "last";
  if (name == "add") return bools ? "max" : "sum";
  if (name == "mul") return bools ? "min" : "prod";
  if (name != "min" && name != "max" && name != "mean") fail("its reduction is \"{}\"", name);
  return name;
}

Tensors scattered(const OnnxNode& node, const char* op, Attributes attributes) {
  const DType dtype = node.input(0).dtype();
  const auto numbers = [&](const Tensor& x) { return dtype == Bool ? cast_to(node, x, UInt8) : x; };
  attributes.insert(attributes.end(), {{"reduce", reduction_of(node)}, {"from_end", true}});
  const Tensors inputs{numbers(node.input(0)), node.input(1), numbers(node.input(2))};
  return {cast_to(node, node.apply(op, inputs, attributes), dtype)};
}

Tensors load_scatter_elements(const OnnxNode& node) {
  return scattered(node, "scatter_reduce", {{"dim", node.integer("axis", 0)}});
}

Tensors load_scatter_nd(const OnnxNode& node) { return scattered(node, "scatter_nd", {}); }

Tensors load_tensor_scatter(const OnnxNode& node) {
  const Tensor& cache = node.input(0);
  const Tensor& update = node.input(1);
  ops::expect_rank(update, cache.rank());
  const int d = ops::dimension(node.integer("axis", -2), cache.rank());
  const bool wraps =
      ops::choice_of("mode", node.text("mode", "linear"), {"linear", "circular"}) == 1;
  const Tensor places = ops::tabulate(update.shape(), node.name(), [&](const Indices& at) {
    const Expr place = node.has_input(2) ? node.input(2)(at[0]) + at[d] : at[d];
    return wraps ? place % cache.shape()[d] : place;
  });
  return {node.apply("scatter_reduce", {cache, places, update}, {{"dim", d}, {"reduce", "last"}})};
}

}  // namespace

std::vector<OnnxLoader> indexing_loaders() {
  return {
      {"Gather", 1, gathering("gather", "axis")},
      {"GatherElements", 11, gathering("gather_elements", "axis")},
      {"GatherND", 11, gathering("gather_nd", "batch_dims", 12)},
      {"Scatter", 9, load_scatter_elements},
      {"ScatterElements", 11, load_scatter_elements},
      {"ScatterND", 11, load_scatter_nd},
      {"TensorScatter", 24, load_tensor_scatter},
  };
}

}  // namespace texc::onnx_io
