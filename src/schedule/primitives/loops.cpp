// The primitives that reshape the loops of one nest.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Each adds a loop, or a level to the arithmetic of the indices.
constexpr std::size_t max_relations = 256;

Expr new_axis(const Nest& nest, const std::vector<std::string>& given, std::size_t which,
              const std::string& usual) {
  std::string name = nest.fresh_axis_name(given.empty() ? usual : given[which]);
  if (!given.empty() && (name != given[which] || (which > 0 && name == given[0]))) {
    fail("{} already has an axis called {}", nest.name, given[which]);
  }
  return make_variable(std::move(name), Variable::Kind::Axis);
}

Split split_loop(Plan& plan, const std::string& name, const std::string& count, bool counts_parts,
                 const std::vector<std::string>& new_names) {
  const LoopRef at = find_loop(plan, name);
  Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "split");
  if (!loop.prefetches.empty()) fail("cannot split {}: it already has a prefetch", name);
  if (nest.relations.size() >= max_relations) {
    fail("cannot split {}: a stage's loops may be split and fused {} times", name, max_relations);
  }
  // The outer part may take over the name of a loop that an earlier directive made.
  const std::string& old_name = name_of(loop.axis);
  const bool inherits =
      !new_names.empty() && new_names[0] == old_name && !is_defining_axis(nest, old_name);
  Split split{loop.axis,
              inherits ? make_variable(old_name, Variable::Kind::Axis)
                       : new_axis(nest, new_names, 0, old_name + "_outer"),
              new_axis(nest, new_names, 1, old_name + "_inner"), std::stoll(count), counts_parts};
  loop.axis = split.inner;
  nest.loops.insert(nest.loops.begin() + static_cast<std::ptrdiff_t>(at.position),
                    Loop{split.outer, loop.role});
  nest.relations.emplace_back(split);
  return split;
}

std::vector<Expr> ordered_axes(const std::vector<Loop>& loops) {
  std::vector<Expr> axes;
  for (const Loop& loop : loops) {
    if (loop.role != Role::Pure) axes.push_back(loop.axis);
  }
  return axes;
}

std::string why_order_matters(const Nest& nest) {
  if (nest.scan_axis) return "each step of a scan needs the one before";
  return fmt::format("the reducer {} is not known to be commutative", nest.combiner->name);
}

/// Puts the loops at `positions` into the same places, in the order given.
void permute(Nest& nest, const std::vector<std::size_t>& positions) {
  std::vector<std::size_t> places = positions;
  std::ranges::sort(places);
  if (const auto twice = std::ranges::adjacent_find(places); twice != places.end()) {
    fail("{} is named twice", loop_name(nest, *twice));
  }
  std::vector<Loop> loops = nest.loops;
  for (std::size_t i = 0; i < places.size(); ++i) loops[places[i]] = nest.loops[positions[i]];
  if (const std::vector<Expr> order = ordered_axes(nest.loops);
      nest.keeps_order() && !same(order, ordered_axes(loops))) {
    std::vector<std::string> names(order.size());
    std::ranges::transform(order, names.begin(), name_of);
    throw Error(fmt::format("cannot reorder {} so: {}", nest.name, why_order_matters(nest)),
                fmt::format("keep {} in that order; the other loops may go anywhere",
                            listed(names, "and")));
  }
  nest.loops = std::move(loops);
}

std::pair<LoopRef, LoopRef> two_loops(const Directive& directive, const Plan& plan) {
  const LoopRef first = find_loop(plan, directive.arguments[0]);
  const LoopRef second = find_loop(plan, directive.arguments[1]);
  if (first.nest != second.nest || first.position == second.position) {
    fail("{} needs two different loops of one stage", directive.name);
  }
  return {first, second};
}

/// Only the outermost of the loops that must keep their order gives contiguous parts.
void check_parts_keep_order(const Nest& nest, std::size_t position) {
  const Expr outermost = ordered_axes(nest.loops).front();
  if (!nest.keeps_order() || outermost.same_as(nest.loops[position].axis)) return;
  throw Error(
      fmt::format("cannot run {} in parallel: {}", loop_name(nest, position),
                  why_order_matters(nest)),
      fmt::format("{}.{} can, as its parts are combined in order", nest.name, name_of(outermost)));
}

}  // namespace

Loop& plain_loop(Plan& plan, const LoopRef& at, std::string_view verb) {
  Loop& loop = plan[at.nest].loops[at.position];
  if (loop.kind == LoopKind::Serial) return loop;
  fail("cannot {} {}: that loop is already {}{}", verb, loop_name(plan[at.nest], at.position),
       is_bound(loop.kind) ? "bound to " : "", to_string(loop.kind));
}

void set_kind(Loop& loop, LoopKind kind) {
  loop.kind = kind;
  loop.location = SourceScope::current();
}

bool is_defining_axis(const Nest& nest, const std::string& name) {
  const auto is_it = [&](const Axis& axis) { return name_of(axis) == name; };
  return std::ranges::any_of(nest.axes, is_it) || std::ranges::any_of(nest.reduce_axes, is_it);
}

void split(const Directive& directive, Plan& plan) {
  split_loop(plan, directive.arguments[0], directive.arguments[1], false, directive.new_names);
}

void partition(const Directive& directive, Plan& plan) {
  split_loop(plan, directive.arguments[0], directive.arguments[1], true, directive.new_names);
}

void tile(const Directive& directive, Plan& plan) {
  Nest& nest = plan[two_loops(directive, plan).first.nest];
  const std::vector<std::string>& words = directive.arguments;
  const Split first = split_loop(plan, words[0], words[2], false, {});
  const Split second = split_loop(plan, words[1], words[3], false, {});
  std::vector<std::size_t> positions;
  for (const Expr& axis : {first.outer, second.outer, first.inner, second.inner}) {
    positions.push_back(nest.loop_of(axis).value());
  }
  permute(nest, positions);
}

void fuse(const Directive& directive, Plan& plan) {
  const auto [first, second] = two_loops(directive, plan);
  Nest& nest = plan[first.nest];
  Loop& outer = plain_loop(plan, first, "fuse");
  const Loop& inner = plain_loop(plan, second, "fuse");
  const std::string what = "cannot fuse " + listed(directive.arguments, "and");
  if (second.position != first.position + 1) {
    throw Error(what + ": the second is not directly inside the first", "reorder them first");
  }
  if (outer.role != inner.role) fail("{}: only one of them combines its steps", what);
  if (!outer.prefetches.empty() || !inner.prefetches.empty()) fail("{}: one has a prefetch", what);

  const Expr fused =
      new_axis(nest, directive.new_names, 0, name_of(outer.axis) + "_" + name_of(inner.axis));
  nest.relations.emplace_back(Fuse{outer.axis, inner.axis, fused});
  outer.axis = fused;
  nest.loops.erase(nest.loops.begin() + static_cast<std::ptrdiff_t>(second.position));
}

void reorder(const Directive& directive, Plan& plan) {
  const std::string& stage = directive.arguments.front();
  std::vector<std::size_t> positions;
  for (std::size_t i = 1; i < directive.arguments.size(); ++i) {
    positions.push_back(find_loop(plan, stage + "." + directive.arguments[i]).position);
  }
  permute(plan[plan.nest_named(stage)], positions);
}

void unroll(const Directive& directive, Plan& plan) {
  set_kind(plain_loop(plan, find_loop(plan, directive.arguments[0]), "unroll"), LoopKind::Unrolled);
}

void vectorize(const Directive& directive, Plan& plan) {
  const std::string& name = directive.arguments[0];
  const LoopRef at = find_loop(plan, name);
  const Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "vectorize");
  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    if (nest.loops[i].kind != LoopKind::Vector) continue;
    throw Error(
        fmt::format("cannot vectorize {}: {} is already vectorized", name, loop_name(nest, i)),
        "fuse the two loops first, or unroll one");
  }
  if (loop.role == Role::Ordered) {
    fail("cannot vectorize {}: {}", name,
         nest.scan_axis ? why_order_matters(nest) : "two of its steps may write one element");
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

void parallel(const Directive& directive, Plan& plan) {
  const LoopRef at = find_loop(plan, directive.arguments[0]);
  const Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "parallelize");
  if (loop.role == Role::Ordered && nest.scan_axis) {
    fail("cannot run {} in parallel: {}", directive.arguments[0], why_order_matters(nest));
  }
  if (loop.role == Role::Reduce) check_parts_keep_order(nest, at.position);
  set_kind(loop, LoopKind::Parallel);
}

bool is_predictable(const Expr& load) {
  return std::ranges::none_of(load->operands, [](const Expr& e) { return e->reads_memory; });
}

void prefetch(const Directive& directive, Plan& plan) {
  const BufferPtr buffer = plan.buffer_named(directive.arguments[0]);
  const LoopRef at = find_loop(plan, directive.arguments[1]);
  const auto is_fetched = [&](const Expr& load) {
    return buffer_of(load) == buffer && is_predictable(load);
  };
  const auto reads_in_loop = [&](NestId reader) {
    const std::optional<Site>& site = plan[reader].site;
    const bool is_guest =
        site && site->nest == at.nest && site->axis.same_as(plan[at.nest].loops[at.position].axis);
    return (reader == at.nest || is_guest) && std::ranges::any_of(plan.loads(reader), is_fetched);
  };
  if (!reads_in_loop(at.nest) && std::ranges::none_of(plan.readers(buffer), reads_in_loop)) {
    fail("cannot prefetch {}: {} does not read it at indices that are known ahead", buffer->name,
         plan[at.nest].name);
  }
  plan[at.nest].loops[at.position].prefetches.push_back(
      {buffer, std::stoll(directive.arguments[2])});
}

}  // namespace texc::schedule
