// The primitives that regroup reductions.

#include <algorithm>
#include <unordered_set>

#include "base/diagnostics.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/axis_values.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

template <typename T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// The partition of the nest's one reduce axis, if that varies and nothing else has been done to
/// it.
const Split* partition_of_varying_range(const Nest& nest) {
  if (!nest.reduces() || nest.reduce_axes.size() != 1 ||
      has_fixed_range(nest.reduce_axes.front()) || nest.is_open())
    return nullptr;
  for (const Relation& relation : nest.relations) {
    const auto* split = std::get_if<Split>(&relation);
    if (split != nullptr && split->parent.same_as(nest.reduce_axes.front()) &&
        split->counts_parts && nest.loop_of(split->outer) && nest.loop_of(split->inner))
      return split;
  }
  return nullptr;
}

/// Each part is a range of its own, which lies within the whole whatever the bounds are.
void make_parts_ranges(Nest& nest, const Split split) {
  const Axis whole = nest.reduce_axes.front();
  const Expr length = cast(maximum(whole.hi(), whole.lo()) - whole.lo(), UInt64);
  const auto start = [&](const Expr& part) {
    const Expr number = cast(part, UInt64);
    return whole.lo() +
           cast(floordiv(length, split.count) * number + minimum(number, length % split.count),
                Int64);
  };
  nest.reduce_axes = {Axis(split.outer, make_index(0), make_index(split.count)),
                      Axis(split.inner, start(split.outer), start(split.outer + 1))};
  nest.transform(Substituter(Substitution{{whole, split.inner}}));
  std::erase_if(nest.relations, [&](const Relation& relation) {
    return std::visit([](const auto& r) { return r.outer; }, relation).same_as(split.outer);
  });
}

/// Makes the loops that are not pure the nest's reduce axes, in place of those they derive from.
void make_loops_the_reduce_axes(Nest& nest) {
  if (const Split* split = partition_of_varying_range(nest)) return make_parts_ranges(nest, *split);
  ExprMap<Expr> extents;
  for (const Axis& axis : nest.reduce_axes) extents[axis] = simplify(axis.hi() - axis.lo());
  derive_extents(nest.relations, extents);

  std::vector<Axis> axes;
  ExprMap<Expr> offsets;
  for (const Loop& loop : nest.loops) {
    if (loop.role == Role::Pure) continue;
    axes.emplace_back(loop.axis, make_index(0), extents.at(loop.axis));
    offsets[loop.axis] = loop.axis;
  }
  std::vector<Expr> conditions;
  for (const Tail& tail : derive_offsets(nest.relations, extents, offsets)) {
    conditions.push_back(tail.condition);
  }
  Substitution values;
  for (const Axis& axis : nest.reduce_axes)
    values.emplace(axis, simplify(substitute(axis.lo(), values) + offsets.at(axis)));
  nest.reduce_axes = std::move(axes);
  nest.transform(Substituter(values));
  conditions.push_back(nest.where);
  nest.where = conjunction(conditions);
  std::erase_if(nest.relations, [&](const Relation& relation) {
    return extents.contains(std::visit([](const auto& r) { return r.outer; }, relation));
  });
}

/// Drops what `align` has said of axes that the nest no longer has.
void drop_stale_alignments(Nest& nest) {
  std::erase_if(nest.early_starts,
                [&](const EarlyStart& start) { return axes_used(nest, {start.axis}).empty(); });
}

/// Whether a reduce axis whose range varies can stay as it is within the parts, as the inner axis
/// of a triangle can.
bool stays_within_parts(const Nest& nest, const Axis& axis, std::size_t position) {
  const std::optional<std::size_t> own = nest.loop_of(axis);
  const auto is_outside = [&](const Axis& other) {
    return !uses(axis.hi() - axis.lo(), other) || nest.loops_from(other).back() < own;
  };
  return nest.reduces() && own > position && !is_from_data(axis) &&
         std::ranges::all_of(nest.reduce_axes, is_outside);
}

void check_factorable(const Nest& nest, std::size_t position) {
  const std::string what =
      "cannot keep a partial result for each step of " + nest.loop_name(position);
  if (!nest.combiner || nest.loops[position].role == Role::Pure) {
    fail("{}: it is not a reduce axis", what);
  }
  const Split* parts = partition_of_varying_range(nest);
  for (const Axis& axis : nest.reduce_axes) {
    if (parts != nullptr && parts->outer.same_as(nest.loops[position].axis)) continue;
    if (!has_fixed_range(axis) && !stays_within_parts(nest, axis, position))
      fail("{}: the range of {} varies", what, name_of(axis));
  }
  if (nest.is<Scatter>() && nest.is_in_step) fail("{}: it is a scatter within a recurrence", what);
  if (nest.is<Scatter>() && lacks_identity(*nest.combiner))
    fail("{}: the identity of {} is not known to be neutral", what, nest.combiner->name);
  const auto outermost =
      std::ranges::find_if(nest.loops, [](const Loop& l) { return l.role != Role::Pure; });
  if (nest.keeps_order() && !outermost->axis.same_as(nest.loops[position].axis)) {
    throw Error(
        fmt::format("{}: the reducer {} is not known to be commutative", what, nest.combiner->name),
        fmt::format("the steps of {}.{} would be combined in order", nest.name,
                    name_of(outermost->axis)));
  }
}

/// Makes each step of the scatter `partial` start from the identity, in a copy of its own. `whole`
/// becomes the reduction of those copies onto the initial values.
void factor_scatter(Plan& plan, NestId id, Nest& partial, const Axis& part) {
  Nest& whole = plan[id];
  const NestId fill_id = whole.fill().value();
  const Nest fill = plan[fill_id];
  plan.remove(fill_id);

  Nest clear;
  clear.name = plan.claim_name(partial.name + "_fill");
  clear.location = whole.location;
  clear.is_pinned = true;
  clear.results = partial.results;
  clear.axes = axes_of(partial.results.front()->shape);
  clear.values = whole.combiner->identity;
  clear.reset_loops();
  auto& scatter = std::get<Scatter>(partial.kind);
  scatter.fill = plan.add(std::move(clear), id);
  scatter.index.insert(scatter.index.begin(), part);

  whole.is_pinned = false;

  whole.axes = fill.axes;
  whole.set_reduction(whole.combiner, whole.operands);
  whole.values = (*whole.combiner)(fill.values, whole.accumulators);
}

std::shared_ptr<const Combiner> side_by_side(const Combiner& a, const Combiner& b) {
  Combiner both = a;
  both.name = a.name + "_" + b.name;
  both.kind = ReducerKind::Custom;
  both.commutative = a.commutative && b.commutative;
  if (a.is_associative()) both.counterexample = b.counterexample;
  for (const Expr& operand : b.earlier) {
    both.earlier.push_back(make_variable("a", Variable::Kind::Value, operand->type));
    both.later.push_back(make_variable("b", Variable::Kind::Value, operand->type));
  }
  const auto added = std::ssize(b.earlier);
  extend(both.results, b({both.earlier.end() - added, both.earlier.end()},
                         {both.later.end() - added, both.later.end()}));
  extend(both.identity, b.identity);
  return std::make_shared<const Combiner>(std::move(both));
}

}  // namespace

NestId rfactor(Plan& plan, const LoopId& at, const NewName& name) {
  const NestId id = at.nest;
  const std::size_t position = plan.position_of(at);
  const std::string wanted = new_stage_name(plan, name, plan[id].name + "_partial");
  Nest& whole = plan[id];
  check_factorable(whole, position);

  // The partial nest keeps the loops, with the chosen one turned pure.
  Nest partial = whole;
  make_loops_the_reduce_axes(partial);
  Loop& loop = partial.loops[position];
  loop.role = Role::Pure;
  const auto chosen = std::ranges::find_if(
      partial.reduce_axes, [&](const Axis& axis) { return axis.same_as(loop.axis); });
  const Axis part(*chosen, chosen->lo(), simplify(maximum(chosen->hi(), 0)));
  partial.reduce_axes.erase(chosen);
  drop_stale_alignments(partial);  // The chosen axis, once outermost, no longer runs along rows.
  partial.axes.insert(partial.axes.begin(), part);
  partial.values = partial.accumulators;
  partial.storage = {};
  if (keeper_of(plan, id)) partial.level.reset();
  partial.results.clear();
  std::vector<Axis> dimensions =
      whole.is<Scatter>() ? axes_of(whole.results[0]->shape) : whole.axes;
  dimensions.insert(dimensions.begin(), part);
  for (const Expr& source : partial.operands) {
    partial.results.push_back(plan.add_scratch(wanted, source.dtype(), dimensions));
  }
  partial.name = partial.results.front()->name;
  if (whole.is<Scatter>()) factor_scatter(plan, id, partial, part);

  whole.reduce_axes.clear();
  whole.loops.clear();
  whole.reduce_axes.emplace_back(
      make_variable(whole.fresh_axis_name(name_of(part)), Variable::Kind::Axis), part.lo(),
      part.hi());
  std::vector<Expr> indices = whole.axis_variables();
  indices.insert(indices.begin(), whole.reduce_axes.front());
  for (std::size_t i = 0; i < whole.operands.size(); ++i) {
    whole.operands[i] = make_load(partial.results[i], indices);
  }
  whole.where = true;
  whole.reset_loops();

  const NestId partial_id = plan.add(std::move(partial), id);
  plan.redefined(id);
  for (const NestId other : plan.order()) {
    std::optional<LoopLevel>& level = plan[other].level;
    if (!level || level->nest != id) continue;
    // What the epilogue reads is needed after all the parts, so it can no longer be inside them.
    const std::vector<NestId> readers = plan.readers(other);
    level->nest = partial_id;
    if (std::ranges::find(readers, id) != readers.end()) level = plan[id].level;
  }
  return partial_id;
}

Substitution matching_axes(const Nest& first, const Nest& second) {
  Substitution renamed = ir::bind(second.axis_variables(), first.axis_variables());
  for (std::size_t i = 0; i < first.reduce_axes.size(); ++i)
    renamed[second.reduce_axes[i]] = first.reduce_axes[i];
  return renamed;
}

bool have_same_loops(const Nest& first, const Nest& second) {
  if (first.axes.size() != second.axes.size() ||
      first.reduce_axes.size() != second.reduce_axes.size())
    return false;
  Substituter rename(matching_axes(first, second));
  const auto same_range = [&](const Axis& x, const Axis& y) {
    return x.lo().same_as(rename(y.lo())) && x.hi().same_as(rename(y.hi()));
  };
  return std::ranges::equal(first.axes, second.axes, same_range) &&
         std::ranges::equal(first.reduce_axes, second.reduce_axes, same_range) &&
         first.where.same_as(rename(second.where)) && first.condition.same_as(second.condition);
}

bool is_only_in_epilogue(const Plan& plan, NestId first, NestId second) {
  const Nest& nest = plan[first];
  const std::vector<Expr> in_loop = collect({nest.where}, Op::Load);
  const auto suits = [&](const Expr& load) {
    return !plan[second].writes(buffer_of(load)) ||
           (same(load->operands, nest.axis_variables()) && position(in_loop, load) < 0 &&
            position(collect(nest.operands, Op::Load), load) < 0);
  };
  return plan.readers(second) == std::vector{first} && !plan[second].is_output() &&
         std::ranges::all_of(nest.reduce_axes, has_fixed_range) &&
         std::ranges::all_of(plan.loads(first), suits);
}

std::string obstacle_to_merging(const Plan& plan, NestId first, NestId second) {
  if (first == second || !plan[first].reduces() || !plan[second].reduces())
    return "they must be two reductions";
  if (!have_same_loops(plan[first], plan[second])) return "their axes or conditions differ";
  if (plan[first].phase != plan[second].phase) return "a size is computed between them";
  if (plan[first].is_in_step || plan[second].is_in_step) {
    const auto around = recurrences_around(plan);
    if (!around.contains(first) || !around.contains(second) ||
        around.at(first) != around.at(second) || keeper_of(plan, first) || keeper_of(plan, second))
      return "they must be in the same step of a recurrence, and that may keep neither";
  }
  if (is_only_in_epilogue(plan, first, second)) return "";
  if (depends_on(plan, second, first) || depends_on(plan, first, second))
    return "one needs the other";
  return "";
}

void merge_reductions(Plan& plan, NestId first, NestId second) {
  std::string obstacle = obstacle_to_merging(plan, first, second);
  for (const NestId id : {first, second}) {
    if (!plan[id].relations.empty() || plan[id].level || !plan[id].storage.layout.empty()) {
      obstacle = plan[id].name + " is already scheduled";
    }
  }
  if (!obstacle.empty())
    fail("cannot merge {} and {}: {}", plan[first].name, plan[second].name, obstacle);

  Nest& into = plan[first];
  const Nest other = plan[second];
  Substituter rename(matching_axes(into, other));
  into.combiner = side_by_side(*into.combiner, *other.combiner);
  if (is_only_in_epilogue(plan, first, second)) {
    Rewriter replace([&](const Expr& e) {
      if (e->op != Op::Load || !other.writes(buffer_of(e))) return e;
      const auto which = std::ranges::find(other.results, buffer_of(e)) - other.results.begin();
      return make(Op::Opaque, e->type, {rename(other.values[which])});
    });
    for (Expr& value : into.values) value = replace(value);
  } else {
    extend(into.results, other.results);
    extend(into.values, rename(other.values));
  }
  extend(into.operands, rename(other.operands));
  extend(into.accumulators, other.accumulators);

  into.reset_loops();
  plan.remove(second);
  plan.redefined(first);
  plan.restore_order();
}

namespace {

const Definition<rfactor> rfactor_directive({
    .name = "rfactor",
    .parameters = {"loop"},
    .new_names = {"name"},
    .example = "rfactor C.k_outer [as C_parts]",
    .summary = "Moves a reduction to `stage_partial`, with a result for each step of `loop`.",
});
const Definition<merge_reductions> merge_directive({
    .name = "merge",
    .parameters = {"stage", "sibling"},
    .example = "merge mean mean_square",
    .summary =
        "Makes `stage` also compute `sibling`, a reduction over the same ranges, in one pass.",
});

}  // namespace

}  // namespace texc::schedule
