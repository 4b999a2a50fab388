#include <algorithm>

#include "lower/gpu/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

void sort_on_device(Plan& plan) {
  for (const NestId id : plan.order()) {
    Nest& nest = plan[id];
    const auto is_scheduled = [](const Loop& loop) { return loop.kind != LoopKind::Serial; };
    const auto is_attached = [&](NestId other) {
      return plan[other].level && plan[other].level->nest == id;
    };
    if (!nest.is<Order>() || nest.level || nest.is_in_step || nest.storage.row_padding > 0 ||
        std::ranges::any_of(nest.loops, is_scheduled) ||
        std::ranges::any_of(plan.order(), is_attached))
      continue;
    const BufferPtr rows = buffer_of(nest.operands.front());
    if (const std::optional<NestId> producer = plan.writer(rows);
        producer && plan[*producer].storage.row_padding > 0)
      continue;

    for (const char* suffix : {"_merged", "_spare"}) {
      nest.results.push_back(
          plan.add_buffer(nest.name + suffix, Int64, rows->shape, Buffer::Kind::Scratch));
    }
    CallFunction call{SortRows{std::get<Order>(nest.kind).is_descending}, {rows}};
    call.buffers.insert(call.buffers.end(), nest.results.begin(), nest.results.end());
    nest.clear_reduction();
    nest.kind = Extern{std::move(call)};
    nest.is_pinned = true;
    nest.axes.clear();
    nest.reset_loops();
    plan.redefined(id);
  }
}

}  // namespace texc::lowering
