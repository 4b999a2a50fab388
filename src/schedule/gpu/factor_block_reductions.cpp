#include <algorithm>

#include "base/diagnostics.h"
#include "schedule/gpu/passes.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr int threads_that_combine = 256;

/// The stage that combines the parts has plain loops, and no directive can name it in time.
void give_each_element_a_thread(Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (nest.axes.empty()) return;
  Schedule steps;
  const auto outermost = [&] { return loop_name(nest, 0); };
  const auto apply_last = [&] { apply(steps.directives().back(), plan); };
  for (std::size_t d = 1; d < nest.axes.size(); ++d) {
    steps.fuse(outermost(), loop_name(nest, 1));
    apply_last();
  }
  steps.split(outermost(), threads_that_combine);
  apply_last();
  plan[id].loops[0].kind = LoopKind::BlockX;
  plan[id].loops[1].kind = LoopKind::ThreadX;
}

}  // namespace

void factor_block_reductions(Plan& plan) {
  std::vector<NestId> pending = plan.order();
  while (!pending.empty()) {
    const NestId id = pending.back();
    pending.pop_back();
    const Nest& nest = plan[id];
    const auto loop = std::ranges::find_if(
        nest.loops, [](const Loop& l) { return is_block(l.kind) && l.role == Role::Reduce; });
    if (loop == nest.loops.end() || nest.site) continue;
    const SourceScope scope(loop->location);
    const auto position = static_cast<std::size_t>(loop - nest.loops.begin());
    pending.push_back(factor_reduction(plan, id, position, nest.name + "_partial"));
    give_each_element_a_thread(plan, id);
  }
}

}  // namespace texc::schedule
