#include "schedule/demand.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "ir/mask_conditions.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"

namespace texc::schedule {

using namespace ir;

namespace {

using Conditions = std::vector<Expr>;

Conditions with_masks_in(const Expr& condition, Conditions known) {
  std::ranges::copy_if(simple_conditions(condition), std::back_inserter(known), is_mask);
  return known;
}

Conditions implied(Conditions candidates, const Conditions& facts) {
  if (same(candidates, facts)) return candidates;
  Simplifier simplifier;
  const Simplifier::Scope scope(simplifier, simplify(conjunction(facts)));
  std::erase_if(candidates, [&](const Expr& candidate) { return !simplifier.proves(candidate); });
  return candidates;
}

/// Conditions that hold wherever those of `a` do, and wherever those of `b` do.
Conditions either(const Conditions& a, const Conditions& b) {
  if (a.empty() || b.empty()) return {};
  Conditions common = implied(a, b);
  for (const Expr& condition : implied(b, a)) {
    if (implied({condition}, common).empty()) common.push_back(condition);
  }
  return common;
}

/// For each part of a nest's definition, the masks that hold wherever its value counts.
ExprMap<Conditions> masks_around(const Nest& nest, const Conditions& demand) {
  ExprMap<Conditions> around;
  const auto note = [&](const Expr& e, const Conditions& conditions) {
    const auto [known, is_new] = around.try_emplace(e, conditions);
    if (!is_new) known->second = either(known->second, conditions);
  };
  for (const Expr& e : nest.expressions()) {
    const bool is_only_operand = position(nest.operands, e) >= 0 && position(nest.values, e) < 0 &&
                                 !e.same_as(nest.where) && nest.reduces();
    note(e, is_only_operand ? with_masks_in(nest.where, demand) : demand);
  }
  std::vector<Expr> parts;
  visit(nest.expressions(), [&](const Expr& e) { parts.push_back(e); });
  for (const Expr& e : std::views::reverse(parts)) {
    const Conditions& own = around.at(e);
    const std::vector<Expr>& in = e->operands;
    for (std::size_t i = 0; i < in.size(); ++i) {
      const bool is_chosen = e->op == Op::Select && i > 0;
      note(in[i], is_chosen ? with_masks_in(i == 1 ? in[0] : !in[0], own) : own);
    }
  }
  return around;
}

bool has_masks(const Nest& nest) {
  const auto masks = [](const Expr& condition) {
    return std::ranges::any_of(simple_conditions(condition), is_mask);
  };
  return masks(nest.where) ||
         std::ranges::any_of(collect(nest.expressions(), Op::Select), [&](const Expr& e) {
           return masks(e->operands[0]) || masks(!e->operands[0]);
         });
}

/// A tile that is partly needed is computed whole, from operands that may hold anything. Those must
/// then decide no branch and no address.
bool is_steered_by_data(const Nest& nest) {
  bool is_steered = nest.where->reads_memory;
  for (const Axis& axis : nest.reduce_axes)
    is_steered |= axis.lo()->reads_memory || axis.hi()->reads_memory;
  visit(nest.expressions(), [&](const Expr& e) {
    const auto reads = [](const Expr& index) { return index->reads_memory; };
    is_steered |= e->op == Op::Bounded ||
                  (e->op == Op::Load && std::ranges::any_of(e->operands, reads)) ||
                  (is_choice(e) && e->needs_guard && reads(e->operands[0]));
  });
  return is_steered;
}

/// Those of the conditions on a reader's axes that are about the element that `load` reads.
Conditions about_element(const Conditions& conditions, const Expr& load, const Nest& producer) {
  Substitution renamed;
  for (std::size_t d = 0; d < producer.axes.size(); ++d) {
    if (load->operands[d]->op == Op::Var) renamed.try_emplace(load->operands[d], producer.axes[d]);
  }
  Conditions found;
  for (const Expr& condition : conditions) {
    const auto is_index = [&](const Expr& axis) { return renamed.contains(axis); };
    if (std::ranges::all_of(free_variables(condition), is_index))
      found.push_back(substitute(condition, renamed));
  }
  return found;
}

}  // namespace

Demands demands_of(const Plan& plan) {
  Demands demands;
  // By buffer, what the readers so far need.
  std::unordered_map<BufferPtr, Conditions> needed;
  for (const NestId id : std::views::reverse(plan.order())) {
    const Nest& nest = plan[id];
    std::optional<Conditions> demand;
    for (const BufferPtr& result : nest.results) {
      if (const auto found = needed.find(result); found != needed.end())
        demand = demand ? either(*demand, found->second) : found->second;
    }
    const auto needs_all = [&](NestId reader) { return plan[reader].reads_stored(); };
    if (demand && !demand->empty() && (nest.is<Map>() || nest.reduces()) && !nest.is_output() &&
        !nest.is_pinned && !nest.is_open() && !is_steered_by_data(nest) &&
        std::ranges::none_of(plan.readers(id), needs_all)) {
      demands[id] = *demand;
    } else {
      demand = Conditions();
    }

    const bool reads_all = (demand->empty() && !has_masks(nest)) || is_steered_by_data(nest);
    const ExprMap<Conditions> around =
        reads_all ? ExprMap<Conditions>() : masks_around(nest, *demand);
    for (const Expr& load : plan.loads(id)) {
      const std::optional<NestId> producer = plan.producer(buffer_of(load));
      if (!producer) continue;
      const Conditions own = around.contains(load) && !plan[*producer].is_pinned
                                 ? about_element(around.at(load), load, plan[*producer])
                                 : Conditions();
      const auto [known, is_new] = needed.try_emplace(buffer_of(load), own);
      if (!is_new) known->second = either(known->second, own);
    }
  }
  return demands;
}

bool is_needed_only_where(const Plan& plan, const Demands& demands, NestId id,
                          const Expr& condition) {
  const Nest& nest = plan[id];
  return !nest.is_output() && std::ranges::all_of(plan.readers(id), [&](NestId reader) {
    if (plan[reader].reads_stored() || is_steered_by_data(plan[reader])) return false;
    const ExprMap<Conditions> around =
        masks_around(plan[reader], demands.contains(reader) ? demands.at(reader) : Conditions());
    return std::ranges::all_of(plan.loads(reader), [&](const Expr& load) {
      if (!nest.writes(buffer_of(load))) return true;
      const Expr there = substitute(condition, ir::bind(nest.axis_variables(), load->operands));
      return around.contains(load) && !implied({there}, around.at(load)).empty();
    });
  });
}

}  // namespace texc::schedule
