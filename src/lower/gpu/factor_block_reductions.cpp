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
  const auto is_entangled = [](const Nest& nest, const Loop& loop) {
    return !nest.site && is_block(loop.kind) && loop.role == Role::Reduce;
  };
  separate_loops(plan, is_entangled, [&](NestId id, std::size_t position) {
    const NestId parts = factor_reduction(plan, id, position, plan[id].name + "_partial");
    give_each_element_a_thread(plan, id);
    return parts;
  });
}

}  // namespace texc::lowering
