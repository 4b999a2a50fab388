#include "ir/graph.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/diagnostics.h"
#include "ir/limits.h"
#include "ir/post_order.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

void check_arguments(const Graph& graph) {
  if (graph.outputs.empty()) fail("a program needs at least one output");
  std::unordered_set<const Stage*> listed;
  for (const Tensor& input : graph.inputs) {
    if (input.stage()->kind != StageKind::Placeholder) {
      fail("{} cannot be an input: it is not a placeholder", input.name());
    }
    if (input.stage()->uses_computed_size) {
      throw Error(fmt::format("the shape of the input {} uses a size that the program computes",
                              input.name()),
                  "give it a size of its own", input.stage()->location);
    }
    if (!listed.insert(input.stage().get()).second) {
      fail("{} is listed twice among the inputs", input.name());
    }
  }
  for (const StagePtr& stage : graph.stages) {
    if (stage->kind == StageKind::Placeholder && !listed.contains(stage.get())) {
      throw Error(
          fmt::format("the placeholder {} is read, but is not among the inputs", stage->name()), {},
          stage->location);
    }
  }
  std::unordered_set<const Stage*> updated;
  for (const Tensor& output : graph.outputs) {
    const Stage& stage = *output.stage();
    if (stage.kind == StageKind::Update && !updated.insert(stage.operands[1].stage().get()).second)
      fail("two outputs update {}", stage.operands[1].name());
  }
  for (const std::vector<Tensor>* arguments : {&graph.inputs, &graph.outputs}) {
    for (const Tensor& argument : *arguments) {
      if (argument.rank() <= max_rank) continue;
      throw Error(fmt::format("{} has {} dimensions; the limit for inputs and outputs is {}",
                              argument.name(), argument.rank(), max_rank),
                  {}, argument.stage()->location);
    }
  }
}

std::vector<Expr> sizes_in(const std::vector<StagePtr>& stages) {
  std::vector<Expr> roots;
  for (const StagePtr& stage : stages) {
    const std::vector<Expr> expressions = stage->expressions();
    roots.insert(roots.end(), stage->shape.begin(), stage->shape.end());
    roots.insert(roots.end(), expressions.begin(), expressions.end());
  }
  for (const Requirement& requirement : requirements_of(stages)) {
    roots.push_back(requirement.condition);
    roots.insert(roots.end(), requirement.values.begin(), requirement.values.end());
  }
  std::vector<Expr> sizes = collect(roots, Op::Var);
  std::erase_if(sizes, [](const Expr& e) { return !is_size(e); });
  return sizes;
}

std::vector<StagePtr> stages_of(const std::vector<Tensor>& tensors) {
  std::vector<StagePtr> stages;
  stages.reserve(tensors.size());
  for (const Tensor& tensor : tensors) stages.push_back(tensor.stage());
  return stages;
}

/// Adds to `sources` the computed sizes that it lacks.
std::vector<StagePtr> stages_behind(const std::vector<Tensor>& roots, ExprMap<Tensor>& sources) {
  const auto producers = [&](const StagePtr& stage) {
    std::vector<Tensor> needed;
    for (const Expr& size : computed_sizes_in(*stage))
      needed.push_back(sources.try_emplace(size, size->variable().source, 0).first->second);
    std::ranges::move(stage->inputs(), std::back_inserter(needed));
    return stages_of(needed);
  };
  return post_order(stages_of(roots), producers, [](const StagePtr& stage) { return stage.get(); });
}

}  // namespace

std::vector<Expr> computed_sizes_in(const Stage& stage) {
  if (!stage.uses_computed_size) return {};
  std::vector<Expr> roots = stage.expressions();
  roots.insert(roots.end(), stage.shape.begin(), stage.shape.end());
  std::vector<Expr> sizes = collect(roots, Op::Var);
  std::erase_if(sizes, std::not_fn(is_computed_size));
  return sizes;
}

std::vector<StagePtr> stages_behind(const std::vector<Tensor>& roots) {
  ExprMap<Tensor> sources;
  return stages_behind(roots, sources);
}

Graph::Graph(std::vector<Tensor> placeholders, std::vector<Tensor> results, ExprMap<Tensor> sources)
    : inputs(std::move(placeholders)),
      outputs(std::move(results)),
      computed_sizes(std::move(sources)) {
  std::vector<Tensor> roots = inputs;
  roots.insert(roots.end(), outputs.begin(), outputs.end());
  stages = stages_behind(roots, computed_sizes);
  if (stages.size() > max_stages) {
    fail("the program has {} stages; the limit is {}", stages.size(), max_stages);
  }
  check_arguments(*this);
  definitions = Definitions(stages);
  definitions.expect_all(stages);
  sizes = sizes_in(stages);
}

std::vector<std::string> Graph::size_names() const {
  std::map<std::string, int> bearers;
  for (const Expr& size : sizes) {
    if (!is_computed_size(size)) ++bearers[name_of(size)];
  }
  std::vector<std::string> names;
  for (const Expr& size : sizes) {
    std::string& name = names.emplace_back(name_of(size));
    const bool is_computed = is_computed_size(size);
    if (!is_computed && bearers.at(name) == 1) continue;
    for (int number = is_computed ? 2 : 1; !bearers.try_emplace(name).second; ++number)
      name = fmt::format("{}_{}", name_of(size), number);
  }
  return names;
}

std::optional<std::size_t> Graph::input_updated_by(const Tensor& output) const {
  const Stage& stage = *output.stage();
  for (std::size_t i = 0; stage.kind == StageKind::Update && i < inputs.size(); ++i) {
    if (inputs[i].same_as(stage.operands[1])) return i;
  }
  return std::nullopt;
}

}  // namespace texc::ir
