#include "ir/evaluation_order.h"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_set>

#include "ir/components.h"
#include "ir/linear.h"
#include "ir/post_order.h"
#include "ir/simplify.h"
#include "ir/step_loop_search.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

using Stages = std::vector<StagePtr>;

/// Each further link of a chain searches all of it again.
constexpr std::size_t most_chained_stages = 64;

/// A reader and a producer between which a dependence is made up, so that they share a cycle.
using ExtraEdges = std::vector<std::pair<const Stage*, const Stage*>>;

/// The strongly connected components of the stages, producers first.
std::vector<Component> components_of(const Stages& stages, const Dependences& dependences,
                                     const ExtraEdges& extra_edges = {}) {
  std::unordered_map<const Stage*, std::size_t> places;
  for (const StagePtr& stage : stages) places.emplace(stage.get(), places.size());
  std::vector<std::vector<std::size_t>> edges(stages.size());
  for (const Dependence* each : dependences)
    edges[places.at(each->reader)].push_back(places.at(each->producer));
  for (const auto& [from, to] : extra_edges) edges[places.at(from)].push_back(places.at(to));

  std::vector<Component> components;
  std::vector<std::size_t> component_of(stages.size());
  for (const std::vector<std::size_t>& members : strongly_connected_components(edges)) {
    Component& component = components.emplace_back();
    for (const std::size_t member : members) {
      component_of[member] = components.size() - 1;
      component.stages.push_back(stages[member]);
    }
  }
  for (const Dependence* each : dependences) {
    const std::size_t c = component_of[places.at(each->reader)];
    if (c == component_of[places.at(each->producer)]) components[c].dependences.push_back(each);
  }
  return components;
}

/// Whether `joint` runs the stages of `own` as that does, with as many axes for lanes and threads.
bool serves_as(const StepLoop& joint, const StepLoop& own) {
  const auto agrees = [&](const auto& entry) {
    return joint.time().at(entry.first) == entry.second;
  };
  return joint.is_backward == own.is_backward && joint.axes.size() == own.axes.size() &&
         std::ranges::all_of(own.time(), agrees);
}

/// Whether the components in `parts` that `joint` holds can share one loop at no loss. A sum
/// between two recurrences cannot, as it is faster for all steps at once.
bool can_share_loop(const Component& joint, std::span<const Component> parts) {
  if (joint.stages.size() > most_chained_stages) return false;
  const std::optional<CycleLoop> shared = find_step_loop(joint);
  if (!shared) return false;
  return std::ranges::all_of(parts, [&](const Component& part) {
    const Stage& stage = *part.stages.front();
    if (!shared->loop.contains(&stage)) return true;
    if (part.dependences.empty())
      return stage.kind == StageKind::Compute &&
             std::ranges::none_of(stage.values, [](const Expr& e) { return e->reduces; });
    const std::optional<CycleLoop> own = find_step_loop(part);
    return own && serves_as(shared->loop, own->loop);
  });
}

/// In this order, a chain ends with a stage of its last link.
Stages stages_of(std::span<const Component> parts) {
  Stages stages;
  for (const Component& part : parts) std::ranges::copy(part.stages, std::back_inserter(stages));
  return stages;
}

/// Whether `dependences` lead from `reader` to `producer`, directly or through other stages.
bool needs(const Stage* reader, const Stage* producer, const Dependences& dependences) {
  DependencesByReader by_reader = index_by_reader(dependences);
  const auto producers = [&](const Stage* stage) {
    std::vector<const Stage*> found;
    for (const Dependence* each : by_reader[stage]) found.push_back(each->producer);
    return found;
  };
  const std::vector<const Stage*> needed =
      post_order(std::vector{reader}, producers, std::identity());
  return std::ranges::count(needed, producer) > 0;
}

/// Whether the last of `links` adds the last of `parts` to the chain that starts with the first.
bool is_chain(std::span<const Component> parts, const ExtraEdges& links,
              const DependencesByReader& by_reader) {
  const Stages stages = stages_of(parts);
  std::unordered_set<const Stage*> members;
  for (const StagePtr& stage : stages) members.insert(stage.get());
  const auto is_within = [&](const Dependence* each) { return members.contains(each->producer); };
  Dependences within;
  for (const StagePtr& stage : stages) {
    if (const auto own = by_reader.find(stage.get()); own != by_reader.end())
      std::ranges::copy_if(own->second, std::back_inserter(within), is_within);
  }

  // It must read the link before it. Two that only read the same earlier one are no chain.
  const auto [previous, last] = links.back();
  if (!needs(last, previous, within)) return false;
  return std::ranges::any_of(components_of(stages, within, links), [&](const Component& joint) {
    return joint.stages.front() == stages.front() && joint.stages.back() == stages.back() &&
           can_share_loop(joint, parts);
  });
}

/// The components of a whole graph. A recurrence that feeds the next one step by step, as the
/// sections of a filter do, shares its loop, and so need not store its history.
std::vector<Component> chained_components(const Stages& stages, const Dependences& dependences) {
  std::vector<Component> parts = components_of(stages, dependences);
  const DependencesByReader by_reader = index_by_reader(dependences);
  ExtraEdges all_links;
  ExtraEdges links;  // Those of the chain that starts at `first`.
  auto first = parts.begin();
  const Stage* previous = nullptr;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (part->dependences.empty()) continue;
    const Stage* last = part->stages.back().get();
    links.emplace_back(previous, last);
    if (previous != nullptr && is_chain({first, part + 1}, links, by_reader)) {
      all_links.push_back(links.back());
    } else {
      links.clear();
      first = part;
    }
    previous = last;
  }
  if (all_links.empty()) return parts;
  return components_of(stages_of(parts), dependences, all_links);
}

std::vector<Work> put_in_order(const std::vector<Component>& components,
                               const std::vector<SharedAxis>& outer_axes) {
  std::vector<Work> order;
  for (const Component& component : components) {
    if (component.dependences.empty()) {
      order.emplace_back(component.stages.front());
      continue;
    }
    std::optional<CycleLoop> found = find_step_loop(component, outer_axes);
    if (!found) refuse_cycle(component, outer_axes);
    auto& [loop, within_step] = *found;
    loop.step = put_in_order(components_of(component.stages, within_step), loop.axes);
    order.emplace_back(std::make_shared<const StepLoop>(std::move(loop)));
  }
  return order;
}

}  // namespace

std::vector<Work> evaluation_order(const Graph& graph) {
  Stages stages = graph.stages;
  std::erase_if(stages, [](const StagePtr& stage) {
    return stage->kind == StageKind::State || stage->is_alias();
  });
  if (graph.definitions.empty()) return {stages.begin(), stages.end()};

  std::vector<Dependence> all;
  for (const StagePtr& stage : stages)
    std::ranges::move(Dependence::of(stage, graph), std::back_inserter(all));
  Dependences dependences;
  dependences.reserve(all.size());
  for (const Dependence& each : all) dependences.push_back(&each);
  return put_in_order(chained_components(stages, dependences), {});
}

std::optional<MovingAxis> moving_axis(const Stage& stage, std::size_t dimension) {
  switch (stage.kind) {
    case StageKind::Compute: return MovingAxis{dimension};
    case StageKind::Scan:
    case StageKind::Order: {
      const std::size_t along =
          stage.kind == StageKind::Scan ? stage.along : stage.shape.size() - 1;
      return dimension != along ? std::optional(MovingAxis{dimension}) : std::nullopt;
    }
    case StageKind::Scatter: {
      const Linear index = Linear::of(simplify(stage.index[dimension]));
      if (index.terms.size() != 1 || index.terms[0].coefficient != 1) return std::nullopt;
      const int found = position({stage.axes.begin(), stage.axes.end()}, index.terms[0].atom);
      const auto is_fixed = [](const Expr& e) { return e->is_index && free_variables(e).empty(); };
      const auto is_moved = [&](const Expr& e) { return simplify(e).same_as(index.expr()); };
      if (found < 0 || !is_fixed(stage.axes[found].lo()) || !is_fixed(stage.axes[found].hi()) ||
          std::ranges::count_if(stage.index, is_moved) > 1)
        return std::nullopt;
      return MovingAxis{static_cast<std::size_t>(found), index.constant};
    }
    default: return std::nullopt;
  }
}

}  // namespace texc::ir
