#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/search.h"

namespace texc::autoschedule {

void share_rows(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  const schedule::Nest& nest = builder.plan()[remaining.nest];
  if (remaining.group || nest.axes.size() == 1) return;
  RemainingLoops alone = remaining;
  alone.group.emplace();
  const ByGuess serial = price_of_part(builder, alone);
  if (!(price_of_part(builder, remaining).large < serial.large)) return;
  Loops rows = loops_of(remaining.nest, nest.axes);
  rows.pop_back();
  share_among_threads(builder, builder.fuse(rows, "row"), serial.large / builder.points(nest));
}

}  // namespace texc::autoschedule
