#include <algorithm>

#include "base/diagnostics.h"
#include "lower/nests/passes.h"
#include "schedule/primitives/primitives.h"
#include "schedule/product.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

[[noreturn]] void refuse(const Nest& nest, std::size_t position, const std::string& reason,
                         const std::string& note = {}) {
  const Loop& loop = nest.loops[position];
  const std::string name = nest.loop_name(position);
  std::string what = fmt::format("bind {} to {}", name, to_string(loop.kind));
  if (loop.kind == LoopKind::Fragment) what = "tensorize " + name;
  if (loop.kind == LoopKind::Parallel) what = fmt::format("run {} in parallel", name);
  throw Error(fmt::format("cannot {}: {}", what, reason), note, loop.location);
}

[[noreturn]] void refuse(const Nest& nest, const std::string& what, const std::string& note = {}) {
  throw Error(what, note, nest.level ? nest.level->location : nest.location);
}

void check_for_cpu(const Nest& nest) {
  const std::string note = "choose the target cuda, or the automatic schedule";
  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    if (is_bound(nest.loops[i].kind) || nest.loops[i].kind == LoopKind::Fragment)
      refuse(nest, i, "the target is a CPU", note);
  }
  if (nest.storage.scope || nest.storage.is_double_buffered)
    refuse(nest, fmt::format("cannot keep {} in a GPU's memory: the target is a CPU", nest.name),
           note);
  if (const auto* stage = std::get_if<Extern>(&nest.kind);
      stage != nullptr && stage->call.calls<SortUpdates>())
    refuse(nest, "cannot sort a scatter: the target is a CPU, which needs no sort to keep order",
           note);
}

class Settler {
 public:
  Settler(Plan& plan, const Gpu& gpu) : plan_(plan), gpu_(gpu) {}

  void run() {
    for (const NestId id : plan_.order()) settle_scope(plan_[id]);
    for (const NestId id : plan_.order()) {
      const Nest& nest = plan_[id];
      for (std::size_t i = 0; i < nest.loops.size(); ++i) check_loop(nest, i);
      if (nest.storage.scope == Buffer::Kind::Register) check_private(id);
      if (nest.storage.is_double_buffered) check_double_buffer(id);
    }
  }

 private:
  static bool needs_threads(const Loop& loop) {
    return is_thread(loop.kind) || loop.kind == LoopKind::Fragment;
  }

  static void settle_scope(Nest& nest) {
    if (!nest.level) {
      if (!nest.storage.scope && !nest.storage.is_double_buffered) return;
      refuse(nest, fmt::format("cannot keep {} within a block: it is computed whole", nest.name),
             fmt::format("compute_at puts {} into a reader's loop", nest.name));
    }
    const bool is_common =
        nest.storage.is_double_buffered || std::ranges::any_of(nest.loops, needs_threads);
    if (nest.is_in_step && (is_common || nest.is_shared())) {
      refuse(nest,
             fmt::format("cannot share {} among threads: it is part of a recurrence", nest.name),
             "bind the recurrence's own loops, so that each thread runs its steps alone");
    }
    if (!nest.storage.scope)
      nest.storage.scope = is_common ? Buffer::Kind::Shared : Buffer::Kind::Register;
    if (nest.is_shared() && nest.is_open())
      refuse(nest, fmt::format("cannot share {}: its range comes from data", nest.name));
  }

  void check_loop(const Nest& nest, std::size_t i) const {
    const Loop& loop = nest.loops[i];
    if (!loop.prefetches.empty())
      refuse(nest, fmt::format("cannot prefetch in {}: the target is a GPU", nest.loop_name(i)),
             "double_buffer fetches ahead there");
    if (is_bound(loop.kind) && nest.is<Recurrence>() && i > first_time_loop(nest))
      refuse(nest, i, "it is within the loop over time", "reorder it outside");
    if (loop.kind == LoopKind::Parallel)
      refuse(nest, i, "the target is a GPU", "bind it instead, or choose the automatic schedule");
    if (is_block(loop.kind) && nest.level)
      refuse(nest, i, nest.name + " is computed within one block");
    if (needs_threads(loop) && nest.storage.scope == Buffer::Kind::Register)
      refuse(nest, i, fmt::format("each thread keeps its own {}", nest.name),
             fmt::format("scope {} shared lets threads read what others compute", nest.name));
    if (is_thread(loop.kind) && loop.role == Role::Reduce && i < nest.accumulator_level())
      refuse(nest, i, "threads would race to combine their results",
             "reorder it inside the stage's output loops, other than unrolled and vector ones");
    if (is_bound(loop.kind) && loop.role == Role::Ordered && gpu_.repeatable &&
        !is_exact_in_any_order(*nest.combiner))
      refuse(nest, i, "atomic updates would round differently from run to run",
             fmt::format("sort {} first, or do not ask for repeatable results", nest.name));
    if (loop.kind == LoopKind::Fragment && (i == 0 || nest.loops[i - 1].kind != loop.kind))
      check_fragments(nest, i);
  }

  void check_fragments(const Nest& nest, std::size_t first) const {
    if (!suits_tensor_cores(nest, gpu_.architecture))
      refuse(nest, first, nest.name + " is not a plain sum of products of two half tensors",
             "tensor cores take float16 and, from sm_80 on, bfloat16");
    const auto is = [&](std::size_t i, Role role) {
      return nest.loops[i].kind == LoopKind::Fragment && nest.loops[i].role == role;
    };
    if (first + 3 != nest.loops.size() || !is(first, Role::Pure) || !is(first + 1, Role::Pure) ||
        !is(first + 2, Role::Reduce))
      refuse(nest, first, "the innermost loops must be rows, columns and steps of the sum");
    for (std::size_t i = 0; i < first; ++i) {
      const Loop& loop = nest.loops[i];
      if (loop.kind == LoopKind::ThreadX)
        refuse(nest, i, "tensor cores take the 32 threads along it", "bind warps to threadIdx.y");
      if (loop.role == Role::Reduce && (i < nest.accumulator_level() || is_thread(loop.kind)))
        refuse(nest, first, "one warp must run all the steps of " + nest.loop_name(i) + " in a row",
               "reorder it inside the stage's output loops, and do not bind it");
    }
    const std::array<Expr, 2> factors = summed_factors(nest).value();
    for (const Expr& factor : factors) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(factor));
      if (producer && plan_[*producer].is_shared()) continue;
      refuse(nest, first, buffer_of(factor)->name + " is not in shared memory",
             "cache_read it, and compute the copy at a loop of " + nest.name);
    }
  }

  /// The nest whose bound loops decide what each thread does in this one.
  NestId team_of(NestId id) const {
    while (plan_[id].storage.scope == Buffer::Kind::Register) id = plan_[id].level.value().nest;
    return id;
  }

  void check_private(NestId id) const {
    const Nest& nest = plan_[id];
    for (const NestId reader : plan_.readers(id)) {
      const NestId team = team_of(reader);
      if (team == team_of(id)) continue;
      refuse(nest,
             fmt::format("cannot keep {} in registers: other threads read it, to compute {}",
                         nest.name, plan_[team].name),
             fmt::format("scope {} shared, or compute it at a loop of {}", nest.name,
                         plan_[team].name));
    }
  }

  void check_double_buffer(NestId id) const {
    const Nest& nest = plan_[id];
    const Nest& host = plan_[nest.level.value().nest];
    const auto is_local = [&](const Expr& load) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(load));
      return producer && plan_[*producer].level;
    };
    const auto is_serial = [](const Loop& loop) { return loop.kind == LoopKind::Serial; };
    std::string reason;
    if (!nest.is_shared()) {
      reason = "it is not in shared memory";
    } else if (nest.combiner || nest.is<Scan>()) {
      reason = "it is a reduction or a scan";
    } else if (!is_serial(host.loops[host.loop_of(nest.level->axis).value()])) {
      reason = "it is not computed at a plain loop";
    } else if (std::ranges::any_of(plan_.loads(id), is_local)) {
      reason = "it reads a stage that is computed within the block";
    } else if (std::ranges::any_of(nest.loops, is_serial)) {
      reason = "each thread's share must fit in registers, so bind, unroll or vectorize every loop";
    } else {
      return;
    }
    refuse(nest, fmt::format("cannot keep two buffers for {}: {}", nest.name, reason));
  }

  Plan& plan_;
  const Gpu& gpu_;
};

}  // namespace

void settle_threads(Plan& plan, const Target& target) {
  if (target.gpu) return Settler(plan, *target.gpu).run();
  for (const NestId id : plan.order()) check_for_cpu(plan[id]);
}

}  // namespace texc::lowering
