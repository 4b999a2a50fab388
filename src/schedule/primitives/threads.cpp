// The primitives that spread a stage over a GPU's threads. Much of what makes them legal depends on
// later directives too, so lower/nests/settle_threads.cpp checks that.

#include <algorithm>

#include "base/diagnostics.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

LoopKind gpu_axis_named(const std::string& name) {
  using enum LoopKind;
  std::vector<std::string> names;
  for (const LoopKind kind : {BlockX, BlockY, BlockZ, ThreadX, ThreadY, ThreadZ}) {
    if (to_string(kind) == name) return kind;
    names.emplace_back(to_string(kind));
  }
  throw Error("a GPU has no axis called " + name, "its axes are " + listed(names, "and"));
}

}  // namespace

std::string obstacle_to_atomics(const Nest& scatter) {
  const Combiner& combiner = *scatter.combiner;
  if (!combiner.commutative)
    return fmt::format("the reducer {} is not known to be commutative", combiner.name);
  if (scatter.results.size() > 1) return "a tuple cannot be updated atomically";
  if (size_of(scatter.results.front()->dtype) == 1) return "a byte cannot be updated atomically";
  return "";
}

bool is_exact_in_any_order(const Combiner& combiner) {
  return combiner.kind == ReducerKind::Min || combiner.kind == ReducerKind::Max ||
         (combiner.kind != ReducerKind::Custom && !is_float(combiner.results.front().dtype()));
}

void bind(const Directive& directive, Plan& plan) {
  const LoopRef at = find_loop(plan, directive.arguments[0]);
  const Nest& nest = plan[at.nest];
  const LoopKind kind = gpu_axis_named(directive.arguments[1]);
  Loop& loop = plain_loop(plan, at, "bind");
  const std::string what =
      fmt::format("cannot bind {} to {}", directive.arguments[0], to_string(kind));

  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    const Loop& other = nest.loops[i];
    if (other.kind == kind) {
      throw Error(fmt::format("{}: {} is bound to that already", what, loop_name(nest, i)),
                  "fuse the two loops first");
    }
    if (loop.role == Role::Reduce && other.role == Role::Reduce && is_thread(kind) &&
        is_thread(other.kind) && nest.keeps_order()) {
      fail("{}: the reducer {} is not known to be commutative, and threads share {} already", what,
           nest.combiner->name, loop_name(nest, i));
    }
  }
  if (loop.role == Role::Ordered) {
    if (nest.scan_axis) fail("{}: each step of a scan needs the one before", what);
    if (const std::string obstacle = obstacle_to_atomics(nest); !obstacle.empty()) {
      throw Error(fmt::format("{}: two of its steps may write one element, and {}", what, obstacle),
                  fmt::format("sort {} first", nest.name));
    }
  }
  set_kind(loop, kind);
}

void scope(const Directive& directive, Plan& plan) {
  const NestId id = plan.nest_named(directive.arguments[0]);
  const std::string& memory = directive.arguments[1];
  if (memory != "shared" && memory != "registers")
    throw Error("there is no scope called " + memory, "the scopes are shared and registers");
  require_private(plan, id, "cannot change the scope of " + plan[id].name);
  plan[id].scope = memory == "shared" ? Buffer::Kind::Shared : Buffer::Kind::Register;
}

void double_buffer(const Directive& directive, Plan& plan) {
  const NestId id = plan.nest_named(directive.arguments[0]);
  require_private(plan, id, "cannot keep two buffers for " + plan[id].name);
  plan[id].is_double_buffered = true;
}

void tensorize(const Directive& directive, Plan& plan) {
  const LoopRef at = find_loop(plan, directive.arguments[0]);
  if (plan[at.nest].loops.size() != at.position + 3) {
    throw Error(fmt::format("cannot tensorize {}: it must have just two loops inside it",
                            directive.arguments[0]),
                "the innermost loops must be 16 rows, 16 columns and 16 steps of the sum");
  }
  for (std::size_t i = at.position; i < at.position + 3; ++i)
    set_kind(plain_loop(plan, {at.nest, i}, "tensorize"), LoopKind::Fragment);
}

}  // namespace texc::schedule
