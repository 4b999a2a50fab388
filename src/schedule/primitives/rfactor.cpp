// The steps of a reduce loop cannot run side by side, as they share an accumulator. With a partial
// result for each, they can. Where k has been split by 100, `rfactor Z.k_outer` turns
//
//     Z[i] = sum(X[i, k], axis=k)
//
// into
//
//     Z_partial[k_outer, i] = sum(X[i, k_outer * 100 + k_inner], axis=k_inner)
//     Z[i] = sum(Z_partial[k_outer, i], axis=k_outer)
//
// A scatter gets a copy of its whole result for each step.

#include <algorithm>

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

/// The partition of the nest's one reduce axis, if its range varies and it is split no further.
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
  whole.operands = loads_at(partial, indices);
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

namespace {

const Definition<rfactor> rfactor_directive({
    .name = "rfactor",
    .parameters = {"loop"},
    .new_names = {"name"},
    .example = "rfactor C.k_outer [as C_parts]",
    .summary = "Moves a reduction to `stage_partial`, with a result for each step of `loop`.",
});

}  // namespace

}  // namespace texc::schedule
