// The primitives that map a stage to a GPU's threads. Much of what makes them legal depends on
// later directives too, so lower/nests/settle_threads.cpp checks that.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/presence.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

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

std::string obstacle_to_sharing_scan(const Nest& scan) {
  if (scan.is_pinned || scan.is_in_step) return "it is not a whole scan";
  const Combiner& combiner = *std::get<Scan>(scan.kind).combiner;
  return combiner.is_associative() && !lacks_identity(combiner)
             ? ""
             : "its reducer is not known to be associative, with a neutral identity";
}

void bind_loop(Plan& plan, const LoopId& at, LoopKind kind) {
  const Nest& nest = plan[at.nest];
  Loop& loop = plain_loop(plan, at, "bind");
  const std::string what = fmt::format("cannot bind {} to {}", plan.name_of(at), to_string(kind));

  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    const Loop& other = nest.loops[i];
    if (other.kind == kind) {
      throw Error(fmt::format("{}: {} is bound to that already", what, nest.loop_name(i)),
                  "fuse the two loops first");
    }
    if (loop.role == Role::Reduce && other.role == Role::Reduce && is_thread(kind) &&
        is_thread(other.kind) && nest.keeps_order()) {
      fail("{}: the reducer {} is not known to be commutative, and threads share {} already", what,
           nest.combiner->name, nest.loop_name(i));
    }
  }
  if (loop.role == Role::Ordered && nest.is<Scan>()) {
    if (const std::string obstacle = obstacle_to_sharing_scan(nest); !obstacle.empty())
      fail("{}: each step of a scan needs the one before, and {}", what, obstacle);
  } else if (loop.role == Role::Ordered) {
    if (nest.is<Recurrence>()) fail("{}: each step of a recurrence needs those before", what);
    if (const std::string obstacle = obstacle_to_atomics(nest); !obstacle.empty()) {
      throw Error(fmt::format("{}: two of its steps may write one element, and {}", what, obstacle),
                  fmt::format("sort {} first", nest.name));
    }
  }
  set_kind(loop, kind);
}

void set_scope(Plan& plan, NestId id, Buffer::Kind memory) {
  require_private(plan, id, "cannot change the scope of " + plan[id].name);
  plan[id].storage.scope = memory;
}

void double_buffer(Plan& plan, NestId id) {
  require_private(plan, id, "cannot keep two buffers for " + plan[id].name);
  plan[id].storage.is_double_buffered = true;
}

void pipeline(Plan& plan, NestId id, std::int64_t stages) {
  constexpr std::int64_t most_stages = 16;
  const std::string what = "cannot pipeline " + plan[id].name;
  require_private(plan, id, what);
  if (stages < 2 || stages > most_stages) fail("{}: it takes 2 to {} stages", what, most_stages);
  plan[id].storage.pipeline_stages = stages;
}

void swizzle(Plan& plan, NestId id) {
  require_private(plan, id, "cannot swizzle " + plan[id].name);
  if (plan[id].axes.empty()) fail("cannot swizzle {}: it has no rows", plan[id].name);
  plan[id].storage.is_swizzled = true;
}

namespace {

const Definition<bind_loop> bind_directive({
    .name = "bind",
    .parameters = {"loop", "gpu_axis"},
    .example = "bind C.j_inner threadIdx.x",
    .summary = "On a GPU, maps a loop to blockIdx.x, threadIdx.y, warp.rows and so on.",
});
const Definition<set_scope> scope_directive({
    .name = "scope",
    .parameters = {"stage", "memory"},
    .example = "scope A_tile shared",
    .summary = "On a GPU, keeps a stage in `shared` memory or in `registers`.",
});
const Definition<double_buffer> double_buffer_directive({
    .name = "double_buffer",
    .parameters = {"stage"},
    .example = "double_buffer A_tile",
    .summary = "Fetches the next step's part of a shared stage while this step's is in use.",
});
const Definition<pipeline> pipeline_directive({
    .name = "pipeline",
    .parameters = {"stage", "stages"},
    .example = "pipeline A_tile 3",
    .summary = "Keeps `stages` buffers for a shared stage, and copies to them steps ahead.",
});
const Definition<swizzle> swizzle_directive({
    .name = "swizzle",
    .parameters = {"stage"},
    .example = "swizzle A_tile",
    .summary =
        "Permutes the pieces of each row of a shared stage, to spread its columns over banks.",
});

}  // namespace

}  // namespace texc::schedule
