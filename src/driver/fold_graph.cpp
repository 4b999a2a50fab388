#include "driver/fold_graph.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "driver/build.h"
#include "ir/rebuild.h"
#include "ir/sizes.h"
#include "ir/walk.h"

namespace texc::driver {

using namespace ir;

namespace {

using Extents = std::vector<std::int64_t>;

double elements(const Extents& shape) {
  double count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<double>(extent);
  return count;
}

/// The shape of each stage that depends only on constants and on the given sizes.
std::unordered_map<const Stage*, Extents> known_stages(const Graph& graph, const Sizes& sizes) {
  const Substitution values = given_sizes(graph, sizes);
  const auto is_open = [&](const Expr& e) { return is_size(e) && !values.contains(e); };
  Substituter fix(values);
  std::unordered_map<const Stage*, Extents> known;
  const auto is_known = [&](const Tensor& input) { return known.contains(input.stage().get()); };
  for (const StagePtr& stage : graph.stages) {
    if (stage->kind == StageKind::Placeholder || stage->kind == StageKind::Extern ||
        stage->kind == StageKind::State || stage->is_alias() ||
        std::ssize(stage->shape) > max_rank || !std::ranges::all_of(stage->inputs(), is_known) ||
        std::ranges::any_of(collect(stage->expressions(), Op::Var), is_open)) {
      continue;
    }
    Extents shape;
    for (const Expr& extent : stage->shape) shape.push_back(to_integer(fix(extent)).value_or(-1));
    if (std::ranges::none_of(shape, [](std::int64_t extent) { return extent < 0; }))
      known.emplace(stage.get(), std::move(shape));
  }
  return known;
}

/// The last known stages on each way from a constant to an output that are no larger than that
/// constant.
std::vector<Tensor> results_to_keep(const Graph& graph,
                                    const std::unordered_map<const Stage*, Extents>& known) {
  std::unordered_map<const Stage*, double> most_data;
  for (const StagePtr& stage : graph.stages) {
    if (!known.contains(stage.get())) continue;
    double most = stage->kind == StageKind::Constant ? elements(known.at(stage.get())) : 0;
    for (const Tensor& input : stage->inputs())
      most = std::max(most, most_data.at(input.stage().get()));
    most_data[stage.get()] = most;
  }

  std::unordered_set<const Stage*> outputs;
  for (const Tensor& output : graph.outputs) outputs.insert(output.stage().get());
  for (const auto& [size, source] : graph.computed_sizes) outputs.insert(source.stage().get());
  std::unordered_set<const Stage*> needed = outputs;
  std::vector<Tensor> kept;
  for (const StagePtr& stage : std::views::reverse(graph.stages)) {
    // What an alias names must stay a stage.
    for (std::size_t i = 0; stage->is_alias() && i < stage->operands.size(); ++i)
      outputs.insert(stage->operands[i].stage().get());
    if (!needed.contains(stage.get()) || stage->kind == StageKind::Constant) continue;
    const auto shape = known.find(stage.get());
    if (shape != known.end() && !outputs.contains(stage.get()) && most_data.at(stage.get()) > 0 &&
        elements(shape->second) <= most_data.at(stage.get())) {
      for (int i = 0; i < std::ssize(stage->outputs); ++i) kept.emplace_back(stage, i);
    } else {
      for (const Tensor& input : stage->inputs()) needed.insert(input.stage().get());
    }
  }
  return kept;
}

}  // namespace

Graph fold_constants(const Graph& graph, const Sizes& sizes, bool cache) {
  const auto known = known_stages(graph, sizes);
  const std::vector<Tensor> kept = results_to_keep(graph, known);
  if (kept.empty()) return graph;

  // The graph's conditions on sizes are for its calls, so this runs without the signature's checks.
  Graph work({}, kept);
  work.sizes = graph.sizes;
  const BuildOptions options{.sizes = sizes, .cache = cache, .savable = false};
  stored::CodeStore store(work, options);
  const runtime::Executable kernel = build_for_cpu(std::move(work), options, store);

  Rebuilder rebuilder;
  std::unordered_set<const Stage*> folded;
  std::vector<void*> buffers;
  for (const Tensor& result : kept) {
    const Array values(result.dtype(), known.at(result.stage().get()));
    buffers.push_back(values.data());
    rebuilder.replace(result, constant(values, result.name()));
    folded.insert(result.stage().get());
  }
  for (const Array& given : kernel.code.constants) buffers.push_back(given.data());
  kernel.code.run(buffers.data(), Extents(kernel.signature.sizes.size()).data());

  for (const StagePtr& stage : graph.stages) {
    if (!folded.contains(stage.get())) rebuilder.keep(stage);
  }
  return rebuilder.updated(graph);
}

}  // namespace texc::driver
