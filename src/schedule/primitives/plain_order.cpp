#include "schedule/primitives/plain_order.h"

#include <algorithm>
#include <span>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Whether the loops that combine still run through the reduce axes in order.
bool is_in_order(const Nest& nest) {
  std::vector<Expr> plain = nest.reduce_variables();
  for (const Relation& relation : nest.relations) {
    if (const auto* split = std::get_if<Split>(&relation)) {
      const int at = position(plain, split->parent);
      if (at < 0) continue;
      plain[at] = split->inner;
      plain.insert(plain.begin() + at, split->outer);
    } else {
      const Fuse& fuse = std::get<Fuse>(relation);
      const int at = position(plain, fuse.outer);
      if (at < 0) continue;
      if (position(plain, fuse.inner) != at + 1) return false;
      plain[at] = fuse.fused;
      plain.erase(plain.begin() + at + 1);
    }
  }
  std::erase_if(plain, [&](const Expr& axis) { return !nest.loop_of(axis); });
  return std::ranges::is_sorted(plain, {}, [&](const Expr& axis) { return nest.loop_of(axis); });
}

template <typename Predicate>
bool any_in_plain_order(const Plan& plan, Predicate holds) {
  return std::ranges::any_of(
      plan.order(), [&](NestId id) { return needs_plain_order(plan[id]) && holds(plan[id]); });
}

/// These two leave nests that are each in order, but combine parts of the elements apart.
bool makes_parts(const Command& command, const Plan& plan) {
  const std::string& name = command.primitive->form.name;
  if (name != "rfactor" && name != "sort") return false;
  const std::string& target = command.arguments.front();
  return needs_plain_order(plan[plan.nest_named(target.substr(0, target.find('.')))]);
}

bool regroups(Plan plan, std::span<const Directive> directives) {
  try {
    for (const Directive& directive : directives) {
      const auto* fork = directive.as<Specialization>();
      if (fork != nullptr && regroups(plan, fork->alternative.directives())) return true;
      const auto* command = directive.as<Command>();
      if (command == nullptr) continue;
      if (makes_parts(*command, plan)) return true;
      apply(directive, plan);
      if (any_in_plain_order(plan, std::not_fn(is_in_order))) return true;
    }
  } catch (const Error&) {
    return false;  // Lowering reports the mistake, if it needs this version.
  }
  return any_in_plain_order(plan, is_regrouped);
}

}  // namespace

bool is_regrouped(const Nest& nest) {
  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    const Loop& loop = nest.loops[i];
    const bool is_serial = loop.kind == LoopKind::Serial || loop.kind == LoopKind::Unrolled;
    if (loop.role == Role::Reduce && (!is_serial || i < nest.accumulator_level())) return true;
    // On a CPU, the threads of a scatter each own some rows, and update those in order.
    if (loop.role == Role::Ordered && is_bound(loop.kind)) return true;
  }
  return !is_in_order(nest);
}

bool breaks_plain_order(const Plan& plan, const Schedule& schedule) {
  if (!any_in_plain_order(plan, [](const Nest&) { return true; })) return false;
  // The schedule may have been written for a reducer that was taken to be commutative.
  Plan lenient = plan;
  for (const NestId id : lenient.order()) {
    if (!needs_plain_order(lenient[id])) continue;
    Combiner combiner = *lenient[id].combiner;
    combiner.commutative = true;
    lenient[id].combiner = std::make_shared<const Combiner>(std::move(combiner));
  }
  return regroups(std::move(lenient), schedule.directives());
}

void explain_plain_order(const Plan& plan, Schedule& schedule) {
  for (const NestId id : plan.order()) {
    if (!needs_plain_order(plan[id])) continue;
    schedule.comment(fmt::format("{} keeps the plain order, as its reducer is not associative: {}.",
                                 plan[id].name, plan[id].combiner->counterexample));
  }
}

}  // namespace texc::schedule
