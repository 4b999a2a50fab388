#include "ir/gradient/kept_totals.h"

#include <algorithm>
#include <map>
#include <string>

#include "ir/gradient/chain_rule.h"
#include "ir/gradient/domain.h"
#include "ir/post_order.h"
#include "ir/rebuild.h"

namespace texc::ir {
namespace {

std::string kept_name(const Stage& stage) { return "d" + stage.name() + "_kept"; }

/// An undefined expression if there is none. Only a reduction that the stage evaluates once for
/// each element, under no guard, can be a result of that stage.
Expr bounded_total(const Stage& stage) {
  if (stage.kind != StageKind::Compute || stage.values.size() > 1) return {};
  const auto is_unguarded = [](const Expr& e) { return e->reduces && !is_choice(e); };
  for (const Expr& e : top_down(stage.values[0], is_unguarded)) {
    const auto is_number = [](const Expr& operand) { return is_const(operand); };
    if ((e->op != Op::Min && e->op != Op::Max) || std::ranges::none_of(e->operands, is_number))
      continue;
    for (const Expr& part : top_down(e, is_unguarded)) {
      if (part->op == Op::Reduce && free_variables(part).size() == stage.axes.size()) return part;
    }
  }
  return {};
}

/// For each stage of `graph` that keeps a total, the stage that it comes from.
std::map<StagePtr, StagePtr> origins_in(const Graph& graph) {
  std::multimap<std::string, StagePtr> by_name;
  for (const StagePtr& stage : graph.stages) {
    if (stage->name().ends_with("_kept")) by_name.emplace(stage->name(), stage);
  }
  std::map<StagePtr, StagePtr> origins;
  if (by_name.empty()) return origins;
  for (const StagePtr& stage : graph.stages) {
    for (auto [entry, end] = by_name.equal_range(kept_name(*stage)); entry != end; ++entry) {
      const Stage& kept = *entry->second;
      if (kept.kind == StageKind::Compute && same(kept.values, {bounded_total(*stage)}) &&
          same(variables_of(kept.axes), variables_of(stage->axes))) {
        origins.emplace(entry->second, stage);
      }
    }
  }
  return origins;
}

}  // namespace

std::optional<Tensor> kept_total(const Tensor& result) {
  const Stage& stage = *result.stage();
  const Expr total = bounded_total(stage);
  if (!total.defined()) return std::nullopt;
  return compute(stage.axes, total, kept_name(stage));
}

Graph merge_kept_totals(const Graph& graph) {
  const std::map<StagePtr, StagePtr> origins = origins_in(graph);
  if (origins.empty()) return graph;
  std::multimap<StagePtr, StagePtr> kept_by;
  for (const auto& [kept, origin] : origins) kept_by.emplace(origin, kept);

  // The readers of a kept total must come after its origin.
  const auto producers = [&](const StagePtr& stage) {
    if (origins.contains(stage)) return std::vector{origins.at(stage)};
    std::vector<StagePtr> stages;
    for (const Tensor& input : stage->inputs()) stages.push_back(input.stage());
    return stages;
  };
  const auto identity = [](const StagePtr& stage) -> const void* { return stage.get(); };
  Rebuilder rebuilder;
  for (const StagePtr& stage : post_order(graph.stages, producers, identity)) {
    if (origins.contains(stage)) continue;
    auto [kept, end] = kept_by.equal_range(stage);
    if (kept == end) {
      rebuilder.keep(stage);
      continue;
    }
    Stage both = *stage;
    both.outputs.push_back(kept->second->outputs[0]);
    both.values.push_back(kept->second->values[0]);
    const std::vector<Tensor> results = define(rebuilder.updated(both));
    rebuilder.replace({stage, 0}, results[0]);
    for (; kept != end; ++kept) rebuilder.replace({kept->second, 0}, results[1]);
  }
  return rebuilder.updated(graph);
}

}  // namespace texc::ir
