#include "driver/strided_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "ir/rebuild.h"
#include "ir/reduction.h"
#include "ir/tensor_key.h"
#include "ir/walk.h"

namespace texc::driver {

using namespace ir;

namespace {

/// The spaces keep it apart from every size whose name is an identifier.
std::string stride_name(std::size_t input, std::size_t d) {
  return fmt::format("stride {} {}", input, d);
}

}  // namespace

std::vector<Stride> strides_of(const View& view) {
  std::vector<Stride> strides;
  for (int d = 0; d < view.rank(); ++d) {
    const std::int64_t stride = view.shape()[d] == 1 ? 0 : view.strides()[d];
    strides.push_back(stride < 0    ? Stride::Negative
                      : stride == 0 ? Stride::Zero
                      : stride == 1 ? Stride::One
                                    : Stride::Positive);
  }
  return strides;
}

View memory_of(const View& view) {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (int d = 0; d < view.rank(); ++d) {
    const std::int64_t reach = (view.shape()[d] - 1) * view.strides()[d];
    (reach < 0 ? lowest : highest) += reach;
  }
  const auto bytes = static_cast<std::int64_t>(size_of(view.dtype()));
  return {static_cast<const void*>(static_cast<const char*>(view.data()) + lowest * bytes),
          view.dtype(),
          {highest - lowest + 1}};
}

std::vector<bool> reused_inputs(const Graph& graph) {
  std::set<TensorKey> reused;
  const auto note = [&](const std::vector<Expr>& values, const std::vector<Axis>& axes) {
    for (const Expr& read : collect(values, Op::Read)) {
      const auto repeats = [&](const Axis& axis) {
        return !uses(read, axis) && !is_const(axis.hi(), 1);
      };
      if (!is_gather(read) && (axes.empty() || std::ranges::any_of(axes, repeats)))
        reused.insert(key_of(tensor_of(read)));
    }
  };
  for (const StagePtr& stage : std::views::reverse(graph.stages)) {
    const std::vector<Expr> reductions = collect(stage->values, Op::Reduce);
    for (const Expr& reduce : reductions) {
      if (!stage->axes.empty()) note(Reduction::of(reduce).sources, stage->axes);
    }
    // A stage without a reduction may be computed wherever it is read.
    if (reductions.empty() && reused.contains({stage.get(), 0})) note(stage->values, {});
  }
  std::vector<bool> found;
  found.reserve(graph.inputs.size());
  for (const Tensor& input : graph.inputs) found.push_back(reused.contains(key_of(input)));
  return found;
}

Graph with_strides(const Graph& graph, const InputStrides& strides) {
  Rebuilder rebuilder;
  std::vector<Tensor> inputs = graph.inputs;
  std::vector<Expr> sizes = graph.sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (strides[i].empty()) continue;
    const Tensor input = inputs[i];
    const std::vector<Axis> axes = axes_of(input.shape());
    Expr offset = make_index(0);
    for (std::size_t d = 0; d < axes.size(); ++d) {
      if (strides[i][d] == Stride::Zero) continue;
      const Expr stride =
          strides[i][d] == Stride::One ? make_index(1) : sizes.emplace_back(var(stride_name(i, d)));
      offset = offset + stride * (strides[i][d] == Stride::Negative ? axes[d].hi() - 1 - axes[d]
                                                                    : Expr(axes[d]));
    }
    const Expr span = sizes.emplace_back(var(fmt::format("span {}", i)));
    inputs[i] = placeholder({span}, input.dtype(), input.name() + "_memory");
    rebuilder.replace(input, compute(axes, inputs[i](offset), input.name()));
  }
  for (const StagePtr& stage : graph.stages) rebuilder.keep(stage);
  std::vector<Tensor> outputs = graph.outputs;
  for (Tensor& output : outputs) output = rebuilder[output];
  ExprMap<Tensor> sources = graph.computed_sizes;
  for (auto& [size, source] : sources) source = rebuilder[source];
  Graph result(std::move(inputs), std::move(outputs), std::move(sources));
  result.sizes = std::move(sizes);
  return result;
}

void add_stride_sizes(std::size_t input, const View& view, Sizes& sizes) {
  const std::vector<Stride> strides = strides_of(view);
  for (std::size_t d = 0; d < strides.size(); ++d) {
    if (strides[d] == Stride::Positive || strides[d] == Stride::Negative)
      sizes[stride_name(input, d)] = std::abs(view.strides()[d]);
  }
}

}  // namespace texc::driver
