#include "ir/graph.h"

#include <algorithm>
#include <set>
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
  std::erase_if(sizes, [](const Expr& e) { return e->variable().kind != Variable::Kind::Size; });

  std::set<std::string> names;
  for (const Expr& size : sizes) {
    if (names.insert(name_of(size)).second) continue;
    throw Error(fmt::format("two different sizes are both called {}", name_of(size)),
                "each call of var makes a new size: make it once, or name them apart");
  }
  return sizes;
}

std::vector<StagePtr> stages_of(const std::vector<Tensor>& tensors) {
  std::vector<StagePtr> stages;
  stages.reserve(tensors.size());
  for (const Tensor& tensor : tensors) stages.push_back(tensor.stage());
  return stages;
}

}  // namespace

std::vector<StagePtr> stages_behind(const std::vector<Tensor>& roots) {
  return post_order(
      stages_of(roots), [](const StagePtr& stage) { return stages_of(stage->inputs()); },
      [](const StagePtr& stage) { return stage.get(); });
}

Graph::Graph(std::vector<Tensor> placeholders, std::vector<Tensor> results)
    : inputs(std::move(placeholders)), outputs(std::move(results)) {
  std::vector<Tensor> roots = inputs;
  roots.insert(roots.end(), outputs.begin(), outputs.end());
  stages = stages_behind(roots);
  if (stages.size() > max_stages) {
    fail("the program has {} stages; the limit is {}", stages.size(), max_stages);
  }
  check_arguments(*this);
  sizes = sizes_in(stages);
}

}  // namespace texc::ir
