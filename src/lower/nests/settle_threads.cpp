#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "lower/nests/loop_nest.h"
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
  if (is_of_warp(loop.kind) && nest.is_tensorized()) what = "tensorize " + name;
  if (loop.kind == LoopKind::Parallel) what = fmt::format("run {} in parallel", name);
  throw Error(fmt::format("cannot {}: {}", what, reason), note, loop.location);
}

[[noreturn]] void refuse(const Nest& nest, const std::string& what, const std::string& note = {}) {
  throw Error(what, note, nest.level ? nest.level->location : nest.location);
}

bool is_kept_in_block(const Nest& nest) {
  return nest.storage.scope || nest.storage.is_fetched_ahead() || nest.storage.is_swizzled;
}

void check_for_cpu(const Nest& nest) {
  const std::string note = "choose the target cuda, or the automatic schedule";
  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    if (is_bound(nest.loops[i].kind) || is_of_warp(nest.loops[i].kind))
      refuse(nest, i, "the target is a CPU", note);
  }
  if (is_kept_in_block(nest))
    refuse(nest, fmt::format("cannot keep {} in a GPU's memory: the target is a CPU", nest.name),
           note);
  if (const auto* stage = std::get_if<Extern>(&nest.kind);
      stage != nullptr && stage->call.calls<SortUpdates>())
    refuse(nest, "cannot sort a scatter: the target is a CPU, which needs no sort to keep order",
           note);
}

/// Gives each attached nest its scope, and then refuses what a GPU cannot run.
class GpuChecker {
 public:
  GpuChecker(Plan& plan, const Gpu& gpu) : plan_(plan), gpu_(gpu) {}

  void run() {
    for (const NestId id : plan_.order()) settle_scope(plan_[id]);
    for (const NestId id : plan_.order()) {
      const Nest& nest = plan_[id];
      for (std::size_t i = 0; i < nest.loops.size(); ++i) check_loop(nest, i);
      if (nest.storage.scope == Buffer::Kind::Register) check_private(id);
      if (nest.storage.is_fetched_ahead()) check_fetching_ahead(id);
      if (nest.storage.is_swizzled && !nest.is_shared())
        refuse(nest, fmt::format("cannot swizzle {}: it is not in shared memory", nest.name));
      if (nest.is_warp_tile()) check_warp_tile(id);
      if (nest.is_tensorized()) check_product(nest);
      if (nest.is<Scan>() && binds_ordered_loop(nest)) check_shared_scan(nest);
    }
  }

 private:
  static void settle_scope(Nest& nest) {
    if (!nest.level) {
      if (!is_kept_in_block(nest)) return;
      refuse(nest, fmt::format("cannot keep {} within a block: it is computed whole", nest.name),
             fmt::format("compute_at puts {} into a reader's loop", nest.name));
    }
    const bool is_cooperative = nest.storage.is_fetched_ahead() || nest.storage.is_swizzled ||
                                std::ranges::any_of(nest.loops, is_thread, &Loop::kind) ||
                                (nest.is_tensorized() && !nest.is_in_step);
    if (nest.is_in_step && (is_cooperative || nest.is_shared())) {
      refuse(nest,
             fmt::format("cannot share {} among threads: it is part of a recurrence", nest.name),
             "bind the recurrence's own loops, so that each thread runs its steps alone");
    }
    if (!nest.storage.scope)
      nest.storage.scope = is_cooperative ? Buffer::Kind::Shared : Buffer::Kind::Register;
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
    if (is_thread(loop.kind) && nest.storage.scope == Buffer::Kind::Register)
      refuse(nest, i, fmt::format("each thread keeps its own {}", nest.name),
             fmt::format("scope {} shared lets threads read what others compute", nest.name));
    if (is_thread(loop.kind) && loop.role == Role::Reduce && i < nest.accumulator_level())
      refuse(nest, i, "threads would race to combine their results",
             "reorder it inside the stage's output loops, other than unrolled and vector ones");
    if (is_bound(loop.kind) && loop.role == Role::Ordered && nest.is<Scatter>() &&
        gpu_.repeatable && !is_exact_in_any_order(*nest.combiner))
      refuse(nest, i, "atomic updates would round differently from run to run",
             fmt::format("sort {} first, or do not ask for repeatable results", nest.name));
  }

  static void check_shared_scan(const Nest& nest) {
    const auto bound = static_cast<std::size_t>(
        std::ranges::find_if(
            nest.loops,
            [](const Loop& loop) { return is_bound(loop.kind) && loop.role == Role::Ordered; }) -
        nest.loops.begin());
    const auto first = static_cast<std::size_t>(
        std::ranges::find(nest.loops, Role::Ordered, &Loop::role) - nest.loops.begin());
    if (nest.level) refuse(nest, bound, nest.name + " is computed within another stage");
    const bool has_blocks = is_block(nest.loops[first].kind);
    for (std::size_t i = 0; i < nest.loops.size(); ++i) {
      const Loop& loop = nest.loops[i];
      if (i > first && (loop.role == Role::Pure || !(is_tile(loop.kind) || is_thread(loop.kind))))
        refuse(nest, bound, nest.loop_name(i) + " is inside the scan's outermost loop",
               "there, each loop must be of the scan's axis, and unrolled, vectorized or bound to "
               "threads");
      if (has_blocks && i < first && is_thread(loop.kind))
        refuse(nest, first,
               "a block that shares a scan takes one line, but " + nest.loop_name(i) +
                   " is bound to threads");
    }
    if (has_blocks && std::ranges::count(nest.loops, LoopKind::ThreadX, &Loop::kind) == 0)
      refuse(nest, first, "blocks share a scan only if 32 threads along x do");
  }

  void check_warp_tile(NestId id) const {
    const Nest& nest = plan_[id];
    const auto first = static_cast<std::size_t>(
        std::ranges::find_if(nest.loops, is_of_warp, &Loop::kind) - nest.loops.begin());
    if (!nest.is<Map>() && !nest.reduces())
      refuse(nest, first, nest.name + " is neither a map nor a reduction");
    if (nest.loops[first].kind != LoopKind::WarpRows || nest.loops[first].role != Role::Pure)
      refuse(nest, first, "the outermost loop of a warp must be its rows, and an output loop");
    for (std::size_t i = 0; i < nest.loops.size(); ++i) {
      const Loop& loop = nest.loops[i];
      if (loop.role == Role::Reduce && (i < nest.accumulator_level() || is_thread(loop.kind)))
        refuse(nest, first, "one warp must run all the steps of " + nest.loop_name(i) + " in a row",
               "reorder it inside the stage's output loops, and do not bind it");
      if (loop.role == Role::Reduce && loop.kind == LoopKind::WarpColumns && nest.keeps_order())
        refuse(nest, i,
               fmt::format("the reducer {} is not known to be commutative", nest.combiner->name));
      if (i > first && !is_of_warp(loop.kind))
        refuse(nest, first, nest.loop_name(i) + " is inside it", "reorder that loop outside");
    }
    for (const NestId other : plan_.order()) {
      const std::optional<LoopLevel>& level = plan_[other].level;
      if (level && level->nest == id && plan_.position_of(*level) >= first)
        refuse(nest, first, plan_[other].name + " is computed inside it");
    }
    const Nest& binder = plan_[binder_of(id)];
    for (std::size_t i = 0; i < binder.loops.size(); ++i) {
      if (binder.loops[i].kind == LoopKind::ThreadX)
        refuse(binder, i, "a warp's rows and columns take the 32 threads along it",
               "bind warps to threadIdx.y");
    }
  }

  void check_product(const Nest& nest) const {
    const std::size_t first = nest.loops.size() - 3;
    if (matrix_instruction_for(nest, gpu_) == nullptr)
      refuse(nest, first, nest.name + " is not a sum of products that tensor cores take",
             "they take float16 and, from sm_80 on, bfloat16, bytes, and float32 with the option "
             "tf32");
    const Loop& columns = nest.loops[first + 1];
    if (columns.kind != LoopKind::WarpColumns || columns.role != Role::Pure ||
        nest.loops.back().role != Role::Reduce)
      refuse(nest, first, "the innermost loops must be rows, columns and steps of the sum");
    const auto moves_with = [&](const Expr& e, std::size_t loop) {
      return std::ranges::any_of(nest.axes, [&](const Axis& axis) {
        return uses(e, axis) && std::ranges::count(nest.loops_from(axis), loop) > 0;
      });
    };
    std::array<Expr, 2> factors = summed_factors(nest).value();
    if (moves_with(factors[0], first + 1)) std::swap(factors[0], factors[1]);
    if (moves_with(factors[0], first + 1) || moves_with(nest.where, first + 1) ||
        !moves_with(factors[1], first + 1))
      refuse(nest, first, "one factor must depend on the columns, and nothing else in the sum");
    const std::optional<NestId> producer =
        factors[1]->op == Op::Load ? plan_.producer(buffer_of(factors[1])) : std::nullopt;
    if (!producer || !plan_[*producer].pads_with_zeros() || factors[1]->needs_guard) {
      const std::string name = factors[1]->op == Op::Load ? buffer_of(factors[1])->name
                                                          : "the factor that has the columns";
      refuse(nest, first, name + " is not a copy in shared memory",
             "cache_read it, and compute the copy at a loop of " + nest.name);
    }
  }

  /// The nest that binds the threads in which this one runs. One in registers has no bound loops.
  NestId binder_of(NestId id) const {
    while (plan_[id].storage.scope == Buffer::Kind::Register) id = plan_[id].level.value().nest;
    return id;
  }

  void check_private(NestId id) const {
    const Nest& nest = plan_[id];
    for (const NestId reader : plan_.readers(id)) {
      const NestId binder = binder_of(reader);
      if (binder == binder_of(id)) continue;
      refuse(nest,
             fmt::format("cannot keep {} in registers: other threads read it, to compute {}",
                         nest.name, plan_[binder].name),
             fmt::format("scope {} shared, or compute it at a loop of {}", nest.name,
                         plan_[binder].name));
    }
  }

  void check_fetching_ahead(NestId id) const {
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
    } else if (!is_serial(host.loops[plan_.position_of(*nest.level)])) {
      reason = "it is not computed at a plain loop";
    } else if (std::ranges::any_of(plan_.loads(id), is_local)) {
      reason = "it reads a stage that is computed within the block";
    } else if (nest.storage.pipeline_stages == 0 && std::ranges::any_of(nest.loops, is_serial)) {
      reason = "each thread's share must fit in registers, so bind, unroll or vectorize every loop";
    } else {
      return;
    }
    refuse(nest,
           fmt::format("cannot keep {} buffers for {}: {}",
                       nest.storage.pipeline_stages > 0 ? "several" : "two", nest.name, reason));
  }

  Plan& plan_;
  const Gpu& gpu_;
};

}  // namespace

void settle_threads(Plan& plan, const Target& target) {
  if (target.gpu) return GpuChecker(plan, *target.gpu).run();
  for (const NestId id : plan.order()) check_for_cpu(plan[id]);
}

}  // namespace texc::lowering
