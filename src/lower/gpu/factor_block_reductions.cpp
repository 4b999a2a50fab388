//     for part: blockIdx.x               for part: blockIdx.x
//       for k:                      ->     for k: partial[part, i] += X[i, part, k]
//         S[i] += X[i, part, k]          for part: S[i] += partial[part, i]       a second launch

#include "lower/gpu/passes.h"
#include "lower/nests/separate_loops.h"
#include "schedule/primitives/primitives.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

constexpr int threads_that_combine = 256;

/// The stage that combines the parts has plain loops, and no directive can name it in time.
void give_each_element_a_thread(Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (nest.axes.empty()) return;
  LoopId element = plan.loop_at(id, 0);
  for (std::size_t d = 1; d < nest.axes.size(); ++d)
    element = fuse(plan, element, plan.loop_at(id, 1), {});
  const auto [block, thread] = split(plan, element, threads_that_combine, {}, {});
  bind_loop(plan, block, LoopKind::BlockX);
  bind_loop(plan, thread, LoopKind::ThreadX);
}

}  // namespace

void factor_block_reductions(Plan& plan) {
  const auto is_dependent = [](const Nest& nest, const Loop& loop) {
    return !nest.level && is_block(loop.kind) && loop.role == Role::Reduce;
  };
  separate_loops(plan, is_dependent, [&](NestId id, std::size_t position) {
    const NestId parts = rfactor(plan, plan.loop_at(id, position), {});
    give_each_element_a_thread(plan, id);
    return parts;
  });
}

}  // namespace texc::lowering
