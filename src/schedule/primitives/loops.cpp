// The primitives that reshape the loops of one nest.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Each adds a loop, or a level to the arithmetic of the indices.
constexpr std::size_t max_relations = 256;

Expr new_loop_variable(const Nest& nest, const NewName& given, const std::string& fallback) {
  std::string name = nest.fresh_axis_name(given.text.empty() ? fallback : given.text);
  if (!given.text.empty() && name != given.text)
    fail("{} already has an axis called {}", nest.name, given.text);
  return make_variable(std::move(name), Variable::Kind::Axis);
}

SplitLoops split_loop(Plan& plan, const LoopId& at, std::int64_t count, bool counts_parts,
                      const NewName& outer, const NewName& inner) {
  Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "split");
  if (!loop.prefetches.empty())
    fail("cannot split {}: it already has a prefetch", plan.name_of(at));
  if (nest.relations.size() >= max_relations) {
    fail("cannot split {}: a stage's loops may be split and fused {} times", plan.name_of(at),
         max_relations);
  }
  if (!inner.text.empty() && inner.text == outer.text)
    fail("{} already has an axis called {}", nest.name, inner.text);
  // The outer part may take over the name of a loop that an earlier directive made.
  const bool inherits = outer.text == at.name() && !is_defining_axis(nest, at.axis);
  const Split split{loop.axis,
                    inherits ? make_variable(at.name(), Variable::Kind::Axis)
                             : new_loop_variable(nest, outer, at.name() + "_outer"),
                    new_loop_variable(nest, inner, at.name() + "_inner"), count, counts_parts};
  const auto position = static_cast<std::ptrdiff_t>(plan.position_of(at));
  loop.axis = split.inner;
  nest.loops.insert(nest.loops.begin() + position, Loop{split.outer, loop.role});
  nest.relations.emplace_back(split);
  return {{at.nest, split.outer}, {at.nest, split.inner}};
}

std::vector<Expr> ordered_axes(const std::vector<Loop>& loops) {
  std::vector<Expr> axes;
  for (const Loop& loop : loops) {
    if (loop.role != Role::Pure) axes.push_back(loop.axis);
  }
  return axes;
}

std::string why_order_matters(const Nest& nest) {
  if (nest.is<Scan>()) return "each step of a scan needs the one before";
  if (nest.is<Recurrence>()) return "each step of a recurrence needs those before";
  if (nest.is<Order>()) return "a row is sorted at once";
  return fmt::format("the reducer {} is not known to be commutative", nest.combiner->name);
}

void require_two_loops(std::string_view directive, const LoopId& first, const LoopId& second) {
  if (first.nest != second.nest || first == second)
    fail("{} needs two different loops of one stage", directive);
}

void tile(Plan& plan, const LoopId& first, const LoopId& second, std::int64_t first_factor,
          std::int64_t second_factor) {
  require_two_loops("tile", first, second);
  const SplitLoops a = split(plan, first, first_factor, {}, {});
  const SplitLoops b = split(plan, second, second_factor, {}, {});
  reorder(plan, {a.outer, b.outer, a.inner, b.inner});
}

/// Only the outermost of the loops that must keep their order gives contiguous parts.
void check_parts_keep_order(const Nest& nest, std::size_t position) {
  const Expr outermost = ordered_axes(nest.loops).front();
  if (!nest.keeps_order() || outermost.same_as(nest.loops[position].axis)) return;
  throw Error(
      fmt::format("cannot run {} in parallel: {}", nest.loop_name(position),
                  why_order_matters(nest)),
      fmt::format("{}.{} can, as its parts are combined in order", nest.name, name_of(outermost)));
}

/// Whether the steps of a scatter's innermost loop cannot collide with each other, as those of `j`
/// in `Y[128 * i + j]` cannot.
bool writes_apart(const Nest& nest, std::size_t position) {
  if (!nest.is<Scatter>() || position + 1 != nest.loops.size()) return false;
  std::vector<Axis> origins = nest.reduce_axes;
  std::erase_if(origins,
                [&](const Axis& axis) { return nest.loops_from(axis).back() != position; });
  return origins.size() == 1 && std::ranges::any_of(nest.written_index(), [&](const Expr& index) {
           const std::optional<Linear> stride = stride_of(index, origins.front());
           return stride && stride->is_constant() && stride->constant != 0;
         });
}

}  // namespace

Loop& plain_loop(Plan& plan, const LoopId& at, std::string_view verb) {
  Loop& loop = plan[at.nest].loops[plan.position_of(at)];
  if (plan[at.nest].is<Order>() && loop.role != Role::Pure)
    fail("cannot {} {}: {}", verb, plan.name_of(at), why_order_matters(plan[at.nest]));
  if (loop.kind == LoopKind::Serial) return loop;
  fail("cannot {} {}: that loop is already {}{}", verb, plan.name_of(at),
       is_bound(loop.kind) ? "bound to " : "", to_string(loop.kind));
}

void set_kind(Loop& loop, LoopKind kind) {
  loop.kind = kind;
  loop.location = SourceScope::current();
}

bool is_defining_axis(const Nest& nest, const Expr& axis) {
  const auto is_it = [&](const Axis& own) { return name_of(own) == name_of(axis); };
  return std::ranges::any_of(nest.axes, is_it) || std::ranges::any_of(nest.reduce_axes, is_it);
}

SplitLoops split(Plan& plan, const LoopId& loop, std::int64_t factor, const NewName& outer,
                 const NewName& inner) {
  return split_loop(plan, loop, factor, false, outer, inner);
}

SplitLoops partition(Plan& plan, const LoopId& loop, std::int64_t parts, const NewName& outer,
                     const NewName& inner) {
  return split_loop(plan, loop, parts, true, outer, inner);
}

LoopId fuse(Plan& plan, const LoopId& outer, const LoopId& inner, const NewName& fused) {
  require_two_loops("fuse", outer, inner);
  Nest& nest = plan[outer.nest];
  Loop& first = plain_loop(plan, outer, "fuse");
  const Loop& second = plain_loop(plan, inner, "fuse");
  const std::string what =
      fmt::format("cannot fuse {} and {}", plan.name_of(outer), plan.name_of(inner));
  const std::size_t position = plan.position_of(inner);
  if (position != plan.position_of(outer) + 1) {
    throw Error(what + ": the second is not directly inside the first", "reorder them first");
  }
  if (first.role != second.role) fail("{}: only one of them combines its steps", what);
  if (!first.prefetches.empty() || !second.prefetches.empty()) fail("{}: one has a prefetch", what);

  const Expr axis = new_loop_variable(nest, fused, outer.name() + "_" + inner.name());
  nest.relations.emplace_back(Fuse{outer.axis, inner.axis, axis});
  first.axis = axis;
  nest.loops.erase(nest.loops.begin() + static_cast<std::ptrdiff_t>(position));
  return {outer.nest, axis};
}

void reorder(Plan& plan, const Loops& loops) {
  Nest& nest = plan[loops.front().nest];
  std::vector<std::size_t> places;
  for (const LoopId& loop : loops) places.push_back(plan.position_of(loop));
  std::ranges::sort(places);
  if (const auto twice = std::ranges::adjacent_find(places); twice != places.end()) {
    fail("{} is named twice", nest.loop_name(*twice));
  }
  std::vector<Loop> moved = nest.loops;
  for (std::size_t i = 0; i < places.size(); ++i)
    moved[places[i]] = nest.loops[plan.position_of(loops[i])];
  if (nest.is<Order>() && (moved.back().role == Role::Pure || moved.end()[-2].role == Role::Pure))
    fail("cannot reorder {} so: {}", nest.name, why_order_matters(nest));
  if (const std::vector<Expr> order = ordered_axes(nest.loops);
      nest.keeps_order() && !same(order, ordered_axes(moved))) {
    std::vector<std::string> names(order.size());
    std::ranges::transform(order, names.begin(), name_of);
    throw Error(fmt::format("cannot reorder {} so: {}", nest.name, why_order_matters(nest)),
                fmt::format("keep {} in that order; the other loops may go anywhere",
                            listed(names, "and")));
  }
  nest.loops = std::move(moved);
}

void unroll(Plan& plan, const LoopId& loop) {
  set_kind(plain_loop(plan, loop, "unroll"), LoopKind::Unrolled);
}

void vectorize(Plan& plan, const LoopId& at) {
  const std::string name = plan.name_of(at);
  const Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "vectorize");
  if (nest.is<Order>()) fail("cannot vectorize {}: {}", name, why_order_matters(nest));
  if (nest.is<Recurrence>()) {
    throw Error(fmt::format("cannot vectorize {}: it only holds the stages of a step", name),
                "vectorize the loops of those stages");
  }
  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    if (nest.loops[i].kind != LoopKind::Vector) continue;
    throw Error(
        fmt::format("cannot vectorize {}: {} is already vectorized", name, nest.loop_name(i)),
        "fuse the two loops first, or unroll one");
  }
  if (loop.role == Role::Ordered && !writes_apart(nest, plan.position_of(at))) {
    fail("cannot vectorize {}: {}", name,
         nest.is<Scan>() ? why_order_matters(nest) : "two of its steps may write one element");
  }
  if (loop.role == Role::Reduce && nest.keeps_order()) {
    const Expr innermost = ordered_axes(nest.loops).back();
    if (!innermost.same_as(loop.axis)) {
      throw Error(fmt::format("cannot vectorize {}: {}", name, why_order_matters(nest)),
                  fmt::format("vectorize {}.{} or a pure axis, or rfactor first", nest.name,
                              name_of(innermost)));
    }
  }
  set_kind(loop, LoopKind::Vector);
}

void parallel(Plan& plan, const LoopId& at) {
  const Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "parallelize");
  if (loop.role == Role::Ordered && !nest.is<Scatter>()) {
    fail("cannot run {} in parallel: {}", plan.name_of(at), why_order_matters(nest));
  }
  if (loop.role == Role::Ordered && nest.is_in_step)
    fail("cannot run {} in parallel: it is a scatter within a recurrence", plan.name_of(at));
  if (loop.role == Role::Reduce) check_parts_keep_order(nest, plan.position_of(at));
  set_kind(loop, LoopKind::Parallel);
}

void parallel_above(Plan& plan, const LoopId& at, std::int64_t points) {
  Loop& loop = plan[at.nest].loops[plan.position_of(at)];
  if (loop.role != Role::Pure)
    throw Error(fmt::format("cannot run {} in parallel above a size: it combines its steps",
                            plan.name_of(at)),
                "parallel can");
  parallel(plan, at);
  loop.least_points = points;
}

bool is_predictable(const Expr& load) {
  return std::ranges::none_of(load->operands, [](const Expr& e) { return e->reads_memory; });
}

void prefetch(Plan& plan, const BufferPtr& buffer, const LoopId& at, std::int64_t distance) {
  const auto is_fetched = [&](const Expr& load) {
    return buffer_of(load) == buffer && is_predictable(load);
  };
  const auto reads_in_loop = [&](NestId reader) {
    return (reader == at.nest || plan[reader].level == at) &&
           std::ranges::any_of(plan.loads(reader), is_fetched);
  };
  if (!reads_in_loop(at.nest) && std::ranges::none_of(plan.readers(buffer), reads_in_loop)) {
    fail("cannot prefetch {}: {} does not read it at indices that are known ahead", buffer->name,
         plan[at.nest].name);
  }
  plan[at.nest].loops[plan.position_of(at)].prefetches.push_back({buffer, distance});
}

namespace {

const Definition<split> split_directive({
    .name = "split",
    .parameters = {"loop", "factor"},
    .new_names = {"outer", "inner"},
    .example = "split C.i 8 [as outer inner]",
    .summary =
        "Makes two loops of one, `axis_outer` and `axis_inner`; the inner has `factor` steps.",
});
const Definition<partition> partition_directive({
    .name = "partition",
    .parameters = {"loop", "parts"},
    .new_names = {"outer", "inner"},
    .example = "partition C.i 4 [as outer inner]",
    .summary = "The same as split, but the outer loop has `parts` steps.",
});
const Definition<tile> tile_directive({
    .name = "tile",
    .parameters = {"first", "second", "first_factor", "second_factor"},
    .example = "tile C.i C.j 4 16",
    .summary = "Splits two loops of a stage, and puts both outer loops outside both inner ones.",
});
const Definition<fuse> fuse_directive({
    .name = "fuse",
    .parameters = {"outer", "inner"},
    .new_names = {"fused"},
    .example = "fuse C.i C.j [as ij]",
    .summary = "Makes one loop of two adjacent ones. It is called `outer_inner` unless named.",
});
const Definition<reorder> reorder_directive({
    .name = "reorder",
    .parameters = {"stage", "axes"},
    .example = "reorder C k i j",
    .summary = "Puts these loops of `stage` in this order, outermost first.",
});
const Definition<unroll> unroll_directive({
    .name = "unroll",
    .parameters = {"loop"},
    .example = "unroll C.i_inner",
    .summary = "Writes out each step of a loop of constant extent.",
});
const Definition<vectorize> vectorize_directive({
    .name = "vectorize",
    .parameters = {"loop"},
    .example = "vectorize C.j_inner",
    .summary = "Runs a loop of constant extent as one vector.",
});
const Definition<parallel> parallel_directive({
    .name = "parallel",
    .parameters = {"loop"},
    .example = "parallel C.i_outer",
    .summary = "Shares a loop among threads.",
});
const Definition<parallel_above> parallel_above_directive({
    .name = "parallel_above",
    .parameters = {"loop", "points"},
    .example = "parallel_above C.i_outer 50000",
    .summary =
        "Shares a loop among threads in calls where its stages have more than `points` steps.",
});
const Definition<prefetch> prefetch_directive({
    .name = "prefetch",
    .parameters = {"tensor", "loop", "distance"},
    .example = "prefetch A C.k 8",
    .summary = "Asks the cache for what the loop will read of `tensor`, `distance` steps from now.",
});

}  // namespace

}  // namespace texc::schedule
