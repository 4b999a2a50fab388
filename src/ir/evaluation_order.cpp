#include "ir/evaluation_order.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>

#include "base/diagnostics.h"
#include "ir/components.h"
#include "ir/dependences.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

using Stages = std::vector<StagePtr>;
using Dependences = std::vector<const Dependence*>;

/// Real cycles need a few tries for each stage. Contrived ones could take exponentially many.
constexpr std::size_t most_tries_per_stage = 1000;
/// Each further link of a chain searches all of it again.
constexpr std::size_t most_chained_stages = 64;

/// Stages that all depend on each other, or several such sets of which each feeds the last.
class Cycle {
 public:
  Cycle(Stages stages, Dependences dependences, std::vector<SharedAxis> outer_axes)
      : stages_(std::move(stages)),
        dependences_(std::move(dependences)),
        axes_(std::move(outer_axes)) {
    // In this order, each stage but the first is read by one before it.
    std::unordered_map<const Stage*, Dependences> by_reader;
    for (const Dependence* each : dependences_) by_reader[each->reader].push_back(each);
    std::unordered_map<const Stage*, std::size_t> places{{stages_.back().get(), 0}};
    search_order_ = {stages_.back().get()};
    for (std::size_t i = 0; i < search_order_.size(); ++i) {
      for (const Dependence* each : by_reader.at(search_order_[i])) {
        if (places.try_emplace(each->producer, places.size()).second)
          search_order_.push_back(each->producer);
      }
    }
    settled_by_.resize(stages_.size());
    for (const Dependence* each : dependences_)
      settled_by_[std::max(places.at(each->reader), places.at(each->producer))].push_back(each);
  }

  /// Leaves in `within_step` the dependences that the loop does not settle.
  StepLoop loop(Dependences& within_step) {
    std::optional<StepLoop> found = try_loop(within_step);
    if (!found) refuse();
    return std::move(*found);
  }

  std::optional<StepLoop> try_loop(Dependences& within_step) {
    StepLoop loop{stages_};
    std::optional<SharedAxis> time = find_time(false);
    loop.is_backward = !time;
    if (!time) time = find_time(true);
    if (!time) return std::nullopt;

    for (const Dependence* each : dependences_) {
      const Direction direction = direction_along(*time, *each);
      const bool is_earlier = direction == Direction::Below || direction == Direction::Above;
      if (!is_earlier) within_step.push_back(each);
      if (direction == Direction::Same) continue;
      loop.reads_back[each->reader][each->read] =
          is_earlier ? StepLoop::Reach::Earlier : StepLoop::Reach::NotLater;
    }
    axes_.insert(axes_.begin(), std::move(*time));
    const auto is_same = [](const Dependence&, Direction d) { return d == Direction::Same; };
    while (std::optional<SharedAxis> axis = find(is_same, [](const SharedAxis&) { return true; }))
      axes_.push_back(std::move(*axis));
    // An outer loop's axes know of stages that are not in this one.
    for (const SharedAxis& axis : axes_) {
      SharedAxis& own = loop.axes.emplace_back();
      for (const StagePtr& stage : stages_) own.emplace(stage.get(), axis.at(stage.get()));
    }
    return loop;
  }

 private:
  static Direction direction_along(const SharedAxis& axis, const Dependence& dependence) {
    return dependence.direction(axis.at(dependence.reader), axis.at(dependence.producer));
  }

  bool is_free(const Stage* stage, std::size_t d) const {
    const auto has_it = [&](const SharedAxis& axis) { return axis.at(stage) == d; };
    return std::ranges::none_of(axes_, has_it) && moving_axis(*stage, d).has_value();
  }

  /// The first choice of a dimension for each stage that `allows` every dependence, and `suits`.
  std::optional<SharedAxis> find(const std::function<bool(const Dependence&, Direction)>& allows,
                                 const std::function<bool(const SharedAxis&)>& suits) const {
    SharedAxis axis;
    const auto holds = [&](const Dependence* each) {
      return allows(*each, direction_along(axis, *each));
    };
    std::vector<std::size_t> next{0};  // The dimension to try, for each stage so far.
    for (std::size_t tries = most_tries_per_stage * stages_.size(); tries > 0 && !next.empty();
         --tries) {
      const std::size_t i = next.size() - 1;
      const Stage* stage = search_order_[i];
      const std::size_t d = axis[stage] = next[i]++;
      if (d == stage->shape.size()) {
        next.pop_back();
      } else if (is_free(stage, d) && std::ranges::all_of(settled_by_[i], holds)) {
        if (next.size() < stages_.size()) {
          next.push_back(0);
        } else if (suits(axis)) {
          return axis;
        }
      }
    }
    return std::nullopt;
  }

  std::optional<SharedAxis> find_time(bool is_backward, const Dependence* excused = nullptr) const {
    const Direction earlier = is_backward ? Direction::Above : Direction::Below;
    const Direction not_later = is_backward ? Direction::NotBelow : Direction::NotAbove;
    return find(
        [&](const Dependence& each, Direction d) {
          return d == Direction::Same || d == earlier || d == not_later || &each == excused;
        },
        [&](const SharedAxis& axis) {
          return std::ranges::any_of(dependences_, [&](const Dependence* each) {
            return each == excused || direction_along(axis, *each) == earlier;
          });
        });
  }

  /// Blames a dependence without which there would be an order. Of those, a read of a state that is
  /// defined further on is the likeliest mistake, and then one that looks ahead.
  [[noreturn]] void refuse() const {
    for (const StagePtr& stage : stages_) {
      if (stage->kind != StageKind::Extern) continue;
      throw Error(fmt::format("the extern stage {} cannot be part of a recurrence", stage->name()),
                  {}, stage->location);
    }
    const auto place = [&](const Stage* stage) {
      return std::ranges::find(stages_, stage, &StagePtr::get) - stages_.begin();
    };
    Dependences suspects = dependences_;
    std::ranges::stable_partition(suspects, [&](const Dependence* each) {
      return place(each->producer) >= place(each->reader);
    });
    constexpr std::ptrdiff_t most_suspects = 32;
    const Dependence* blamed = suspects.front();
    for (const bool is_backward : {true, false}) {
      const auto tried = suspects | std::views::take(most_suspects);
      const auto found = std::ranges::find_if(
          tried, [&](const Dependence* each) { return find_time(is_backward, each).has_value(); });
      if (found != tried.end()) blamed = *found;
    }
    throw Error(
        fmt::format("{} reads {}, which is not provably computed before it is needed",
                    blamed->reader->name(),
                    blamed->read.defined() ? to_string(blamed->read) : blamed->producer->name()),
        "a recurrence must read earlier steps along some axis, as in H[t - 1], or else only later "
        "ones",
        blamed->reader->location);
  }

  Stages stages_;
  Dependences dependences_;
  std::vector<SharedAxis> axes_;
  std::vector<const Stage*> search_order_;
  /// By the position in `search_order_` of the later of their two stages.
  std::vector<Dependences> settled_by_;
};

/// Stages that are computed together, with the dependences among them. A lone stage has none.
struct Group {
  Stages stages;
  Dependences within;

  std::optional<StepLoop> loop() const {
    Dependences within_step;
    return Cycle(stages, within, {}).try_loop(within_step);
  }
};

/// A reader and a producer between which a dependence is made up, so that they share a cycle.
using ExtraEdges = std::vector<std::pair<const Stage*, const Stage*>>;

/// The strongly connected components of the stages, producers first.
std::vector<Group> groups_of(const Stages& stages, const Dependences& dependences,
                             const ExtraEdges& extra_edges = {}) {
  std::unordered_map<const Stage*, std::size_t> places;
  for (const StagePtr& stage : stages) places.emplace(stage.get(), places.size());
  std::vector<std::vector<std::size_t>> edges(stages.size());
  for (const Dependence* each : dependences)
    edges[places.at(each->reader)].push_back(places.at(each->producer));
  for (const auto& [from, to] : extra_edges) edges[places.at(from)].push_back(places.at(to));

  std::vector<Group> groups;
  std::vector<std::size_t> group_of(stages.size());
  for (const std::vector<std::size_t>& component : strongly_connected_components(edges)) {
    Group& group = groups.emplace_back();
    for (const std::size_t member : component) {
      group_of[member] = groups.size() - 1;
      group.stages.push_back(stages[member]);
    }
  }
  for (const Dependence* each : dependences) {
    const std::size_t g = group_of[places.at(each->reader)];
    if (g == group_of[places.at(each->producer)]) groups[g].within.push_back(each);
  }
  return groups;
}

/// Whether `joint` runs the stages of `own` as that does, with as many axes for lanes and threads.
bool serves_as(const StepLoop& joint, const StepLoop& own) {
  const auto agrees = [&](const auto& entry) {
    return joint.time().at(entry.first) == entry.second;
  };
  return joint.is_backward == own.is_backward && joint.axes.size() == own.axes.size() &&
         std::ranges::all_of(own.time(), agrees);
}

/// Whether the groups in `parts` that `joint` holds can share one loop at no loss. A sum between
/// two recurrences cannot, as it is faster for all steps at once.
bool can_share_loop(const Group& joint, std::span<const Group> parts) {
  if (joint.stages.size() > most_chained_stages) return false;
  const std::optional<StepLoop> loop = joint.loop();
  return loop && std::ranges::all_of(parts, [&](const Group& part) {
           const Stage& stage = *part.stages.front();
           if (!loop->contains(&stage)) return true;
           if (part.within.empty())
             return stage.kind == StageKind::Compute &&
                    std::ranges::none_of(stage.values, [](const Expr& e) { return e->reduces; });
           const std::optional<StepLoop> own = part.loop();
           return own && serves_as(*loop, *own);
         });
}

/// In this order, a chain ends with a stage of its last link.
Stages stages_of(std::span<const Group> parts) {
  Stages stages;
  for (const Group& part : parts) std::ranges::copy(part.stages, std::back_inserter(stages));
  return stages;
}

using DependencesByReader = std::unordered_map<const Stage*, Dependences>;

/// Whether the last of `links` adds the last of `parts` to the chain that starts with the first.
bool is_chain(std::span<const Group> parts, const ExtraEdges& links,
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
  const auto joins_last_two = [&](const Group& group) {
    return group.stages.back() == stages.back() &&
           std::ranges::count(group.stages, links.back().first, &StagePtr::get) > 0;
  };
  if (std::ranges::none_of(groups_of(stages, within, {links.back()}), joins_last_two)) return false;
  return std::ranges::any_of(groups_of(stages, within, links), [&](const Group& joint) {
    return joint.stages.front() == stages.front() && joint.stages.back() == stages.back() &&
           can_share_loop(joint, parts);
  });
}

/// The groups of a whole graph. A recurrence that feeds the next one step by step, as the sections
/// of a filter do, shares its loop, and so need not store its history.
std::vector<Group> chained_groups(const Stages& stages, const Dependences& dependences) {
  std::vector<Group> parts = groups_of(stages, dependences);
  DependencesByReader by_reader;
  for (const Dependence* each : dependences) by_reader[each->reader].push_back(each);
  ExtraEdges all_links;
  ExtraEdges links;  // Those of the chain that starts at `first`.
  auto first = parts.begin();
  const Stage* previous = nullptr;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (part->within.empty()) continue;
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
  return groups_of(stages_of(parts), dependences, all_links);
}

std::vector<Work> put_in_order(std::vector<Group> groups,
                               const std::vector<SharedAxis>& outer_axes) {
  std::vector<Work> order;
  for (auto& [stages, within] : groups) {
    if (within.empty()) {
      order.emplace_back(stages.front());
      continue;
    }
    Dependences within_step;
    StepLoop loop = Cycle(stages, std::move(within), outer_axes).loop(within_step);
    loop.step = put_in_order(groups_of(stages, within_step), loop.axes);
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
  return put_in_order(chained_groups(stages, dependences), {});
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
