// Operators that move, gather or scatter elements.

#include <algorithm>

#include "frontend/onnx/save/savers.h"
#include "ir/simplify.h"

namespace texc::onnx_io {
namespace {

/// Whether runtimes have most nodes for this type.
bool is_common(DType dtype) { return is_among(dtype, Types::Numbers) && dtype != BFloat16; }

std::string integers(OnnxGraph& graph, const std::vector<std::int64_t>& values) {
  return graph.sizes({values.begin(), values.end()});
}

Names save_reshape(const Call& call, OnnxGraph& graph) {
  return {graph.add("Reshape", {graph.value(call.input(0)), graph.sizes(result_of(call).shape())},
                    {{"allowzero", 1}})};
}

Names save_flatten(const Call& call, OnnxGraph& graph) {
  return {graph.add("Flatten", {graph.value(call.input(0))}, {{"axis", call.integer("axis")}})};
}

/// Without axes, Squeeze would also drop a symbolic size that is 1.
Save with_axes(const char* type) {
  return [type](const Call& call, OnnxGraph& graph) -> Names {
    if (!call.has("axis") || call.integers("axis").empty()) return save_reshape(call, graph);
    return {graph.add(type, {graph.value(call.input(0)), integers(graph, call.integers("axis"))})};
  };
}

Names save_transpose(const Call& call, OnnxGraph& graph) {
  const Tensor& x = call.input(0);
  Attributes attributes;
  if (call.has("perm") && x.rank() > 0) {
    const std::vector<int> order = ops::dimensions(call.integers("perm"), x.rank());
    attributes.emplace_back("perm", Shape(order.begin(), order.end()));
  }
  return {graph.add("Transpose", {graph.value(x)}, attributes)};
}

Save with_sizes(const char* type, const char* attribute) {
  return [=](const Call& call, OnnxGraph& graph) -> Names {
    if (!is_common(call.input(0).dtype())) return {};
    return {graph.add(type, {graph.value(call.input(0)), graph.sizes(call.sizes(attribute))})};
  };
}

Names save_slice(const Call& call, OnnxGraph& graph) {
  const Shape starts = call.sizes("start");
  const std::vector<std::int64_t> axes =
      call.has("axis") ? call.integers("axis") : ops::axis_range(0, std::ssize(starts));
  std::vector<std::int64_t> steps = call.integers("step");
  steps.resize(starts.size(), steps.empty() ? 1 : steps.front());
  if (starts.empty()) return {};
  // Going backwards from before the first element, ONNX takes that element, and Python does not.
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (steps[i] < 0 && !ir::Simplifier().proves(starts[i] >= -1)) return {};
  }
  return {graph.add(
      "Slice", {graph.value(call.input(0)), graph.sizes(starts), graph.sizes(call.sizes("stop")),
                integers(graph, axes), integers(graph, steps)})};
}

Names save_split(const Call& call, OnnxGraph& graph) {
  const Shape sizes = call.sizes("sizes");
  return graph.add("Split", {graph.value(call.input(0)), graph.sizes(sizes)},
                   {{"axis", call.integer("axis")}}, sizes.size());
}

Names save_concat(const Call& call, OnnxGraph& graph) {
  Names parts;
  for (const Tensor& part : call.inputs())
    parts.push_back(value_as(graph, part, result_of(call).dtype()));
  return {graph.add("Concat", parts, {{"axis", call.integer("axis")}})};
}

/// The second input, which has one element, or else the attribute.
std::string scalar_operand(const Call& call, OnnxGraph& graph, const Expr& attribute, DType dtype) {
  if (call.inputs().size() < 2) return graph.scalar(attribute, dtype);
  const std::string value = value_as(graph, call.input(1), dtype);
  return call.input(1).rank() == 0 ? value : graph.add("Squeeze", {value});
}

Names save_pad(const Call& call, OnnxGraph& graph) {
  const Tensor& x = call.input(0);
  const std::string& mode = call.text("mode");
  const Shape before = call.sizes("before");
  const Shape after = call.sizes("after");
  if (!is_common(x.dtype()) || before.empty()) return {};
  // ONNX crops before it pads, and reflects only once.
  const Shape extents = ops::part_of(x.shape(), -static_cast<int>(before.size()));
  for (std::size_t i = 0; i < before.size() && mode != "constant"; ++i) {
    for (const Expr& amount : {before[i], after[i]}) {
      if (!ir::Simplifier().proves(amount >= 0)) return {};
      if (mode != "edge" && graph.integer(amount - extents[i]) >= 0) return {};
    }
  }
  const Shape untouched(x.shape().size() - before.size(), 0);
  const Shape pads = ops::joined(ops::joined(untouched, before), ops::joined(untouched, after));
  return {graph.add("Pad",
                    {graph.value(x), graph.sizes(pads),
                     scalar_operand(call, graph, call.number("value"), x.dtype())},
                    {{"mode", mode}})};
}

Save triangle(bool upper) {
  return [upper](const Call& call, OnnxGraph& graph) -> Names {
    if (!is_common(call.input(0).dtype())) return {};
    return {graph.add(
        "Trilu",
        {graph.value(call.input(0)), scalar_operand(call, graph, call.size("diagonal"), Int64)},
        {{"upper", upper}})};
  };
}

Save gathering(const char* type, const char* attribute) {
  return [=](const Call& call, OnnxGraph& graph) -> Names {
    const Tensor& indices = call.input(1);
    if (indices.rank() > 0 && ops::is_constant(indices.shape().back(), 0)) return {};
    return {graph.add(type, {graph.value(call.input(0)), value_as(graph, indices, Int64)},
                      {{attribute, call.integer(attribute)}})};
  };
}

/// Half types are declined, as they must accumulate in `float32`.
Names add_scatter(const Call& call, OnnxGraph& graph, const char* type, const std::string& reduce,
                  const std::string& updates, Attributes attributes) {
  const DType dtype = call.input(0).dtype();
  const std::map<std::string, const char*> names{{"last", "none"}, {"sum", "add"}, {"prod", "mul"}};
  if (!names.contains(reduce) || !is_common(dtype) || dtype == Float16) return {};
  attributes.emplace_back("reduction", names.at(reduce));
  return {graph.add(type,
                    {graph.value(call.input(0)), value_as(graph, call.input(1), Int64), updates},
                    attributes)};
}

Names save_scatter_elements(const Call& call, OnnxGraph& graph, const std::string& reduce) {
  const Shape& covered = call.input(1).shape();
  const Tensor& source = call.input(2);
  if (call.input(0).rank() != source.rank() || covered.size() != source.shape().size()) return {};
  std::string updates = value_as(graph, source, call.input(0).dtype());
  if (!std::ranges::equal(covered, source.shape(), ir::provably_equal)) {
    updates =
        graph.add("Slice", {updates, graph.sizes(Shape(covered.size(), 0)), graph.sizes(covered)});
  }
  return add_scatter(call, graph, "ScatterElements", reduce, updates,
                     {{"axis", call.integer("dim")}});
}

Names save_scatter_add(const Call& call, OnnxGraph& graph) {
  return save_scatter_elements(call, graph, "sum");
}

Names save_scatter_reduce(const Call& call, OnnxGraph& graph) {
  return call.flag("include_self") ? save_scatter_elements(call, graph, call.text("reduce"))
                                   : Names();
}

Names save_scatter_nd(const Call& call, OnnxGraph& graph) {
  if (ops::is_constant(call.input(1).shape().back(), 0)) return {};
  return add_scatter(call, graph, "ScatterND", call.text("reduce"),
                     value_as(graph, call.input(2), call.input(0).dtype()), {});
}

}  // namespace

std::vector<OnnxSaver> movement_savers() {
  return {
      {"broadcast_to", with_sizes("Expand", "shape")},
      {"concat", save_concat},
      {"flatten", save_flatten},
      {"gather", gathering("Gather", "axis")},
      {"gather_elements", gathering("GatherElements", "axis")},
      {"gather_nd", gathering("GatherND", "batch_dims")},
      {"pad", save_pad},
      {"reshape", save_reshape},
      {"scatter_add", save_scatter_add},
      {"scatter_nd", save_scatter_nd},
      {"scatter_reduce", save_scatter_reduce},
      {"slice", save_slice},
      {"split", save_split},
      {"squeeze", with_axes("Squeeze")},
      {"tile", with_sizes("Tile", "repeats")},
      {"transpose", save_transpose},
      {"tril", triangle(false)},
      {"triu", triangle(true)},
      {"unsqueeze", with_axes("Unsqueeze")},
  };
}

}  // namespace texc::onnx_io
