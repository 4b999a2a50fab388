#include "frontend/onnx/save/write_read.h"

#include <algorithm>
#include <ranges>

#include "frontend/onnx/save/plain_forms.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// ONNX evaluates both sides of a select, so this moves each index into range. A dimension that may
/// be empty gets one more element, so that there is one to move to. Returns the tensor to read.
std::string confine(ExpressionWriter& writer, const Tensor& tensor, std::vector<Expr>& index) {
  GraphBuilder& graph = writer.graph();
  std::vector<std::int64_t> pads(2 * index.size());
  for (std::size_t d = 0; d < index.size(); ++d) {
    const Expr extent = writer.fixed(tensor.shape()[d]);
    if (writer.proves(index[d] >= 0 && index[d] < extent)) continue;
    const int extra = writer.proves(extent > 0) ? 0 : 1;
    pads[index.size() + d] = extra;
    index[d] = clamp(index[d], 0, simplify(extent + (extra - 1)));
  }
  std::string source = graph.value(tensor);
  if (std::ranges::count(pads, 1) == 0) return source;
  const DType dtype = tensor.dtype();
  const DType working = is_complex(dtype) ? dtype : working_type(dtype, true);
  return graph.cast(graph.add("Pad", {graph.cast(source, dtype, working), graph.integers(pads)}),
                    working, dtype);
}

/// Indexes the dimensions that share an axis with another, and takes them out of the two lists.
Value gather_together(ExpressionWriter& writer, const std::string& source, std::vector<Expr>& index,
                      Shape& shape, bool guarded) {
  GraphBuilder& graph = writer.graph();
  const auto shares_an_axis = [&](std::int64_t d) {
    const Variables own = free_variables(index[d]);
    for (std::int64_t other = 0; other < std::ssize(index); ++other) {
      if (other != d && uses_any(index[other], own)) return true;
    }
    return false;
  };
  std::vector<std::int64_t> order;
  std::vector<std::int64_t> apart;
  std::vector<Value> coordinates;
  for (std::int64_t d = 0; d < std::ssize(index); ++d) {
    (shares_an_axis(d) ? order : apart).push_back(d);
  }
  if (order.empty()) return {source, {}};
  for (const std::int64_t d : order) coordinates.push_back(writer.evaluate(index[d], guarded));
  for (const std::int64_t d : std::views::reverse(order)) {
    index.erase(index.begin() + d);
    shape.erase(shape.begin() + d);
  }
  order.insert(order.end(), apart.begin(), apart.end());

  const Variables axes = axes_in(coordinates);
  Names columns;
  for (const Value& coordinate : coordinates) {
    columns.push_back(
        graph.add("Unsqueeze", {writer.expanded(coordinate, axes), graph.integers({-1})}));
  }
  const std::string arranged =
      std::ranges::is_sorted(order) ? source : graph.add("Transpose", {source}, {{"perm", order}});
  return {graph.add("GatherND", {arranged, graph.add("Concat", columns, {{"axis", -1}})}), axes};
}

/// Indexes the first dimension that has no axis yet.
Value pick(ExpressionWriter& writer, Value source, const Expr& index, const Expr& extent,
           bool guarded) {
  GraphBuilder& graph = writer.graph();
  const std::int64_t dimension = std::ssize(source.axes);
  const Variables used = free_variables(index);
  const std::optional<Linear> stride = used.size() == 1 && !index->reads_memory && !index->reduces
                                           ? stride_of(index, used.front())
                                           : std::nullopt;
  if (!stride || !stride->is_constant() || stride->constant < 1) {
    const Value places = writer.evaluate(index, guarded);
    source.name = graph.add("Gather", {source.name, places.name}, {{"axis", dimension}});
    source.axes.insert(source.axes.end(), places.axes.begin(), places.axes.end());
    return source;
  }
  const Expr& axis = source.axes.emplace_back(used.front());
  if (index.same_as(axis) && provably_equal(writer.extent_of(axis), extent)) return source;
  const Expr start = substitute(index, {{axis, make_index(0)}});
  source.name =
      graph.add("Slice", {source.name, writer.sizes({start}),
                          writer.sizes({start + writer.extent_of(axis) * stride->constant}),
                          graph.integers({dimension}), graph.integers({stride->constant})});
  return source;
}

}  // namespace

Value write_read(ExpressionWriter& writer, const Expr& e, bool guarded) {
  const Tensor tensor = tensor_of(e);
  std::vector<Expr> index = Simplifier()(e->operands);
  Shape shape = tensor.shape();
  const std::string source =
      guarded ? confine(writer, tensor, index) : writer.graph().value(tensor);

  // The dimensions that are still to be indexed follow those that have an axis.
  Value value = gather_together(writer, source, index, shape, guarded);
  for (std::size_t d = 0; d < index.size(); ++d) {
    value = pick(writer, std::move(value), index[d], writer.fixed(shape[d]), guarded);
  }
  return value;
}

}  // namespace texc::onnx_io
