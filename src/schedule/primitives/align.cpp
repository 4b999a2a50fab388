// Rows of an odd length start anywhere within 16 bytes, so no vector of theirs is aligned. With
//
//     for j in 0..m: X[i, j]        ->        for j in -(i * m % 4)..m: if j >= 0: X[i, j]
//
// every fourth step is, and a split by 4 makes vectors that are whole but at the ends of the row.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/offset.h"
#include "ir/simplify.h"
#include "ir/target.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Where in the buffer the nest is when the loop's axis is 0, if it moves an element a step.
Expr start_of_row(const Plan& plan, const LoopId& loop, const BufferPtr& buffer) {
  const Nest& nest = plan[loop.nest];
  const auto load = std::ranges::find(plan.loads(loop.nest), buffer, buffer_of);
  if (!nest.writes(buffer) && load == plan.loads(loop.nest).end()) return {};
  const Expr access = nest.writes(buffer) ? make_load(buffer, nest.axis_variables()) : *load;
  const Expr start = simplify(offset_of(access) - loop.axis);
  const int own = position(nest.axis_variables(), loop.axis);
  const auto is_earlier = [&](const Expr& axis) {
    const int d = position(nest.axis_variables(), axis);
    return d >= 0 && (own < 0 || d < own);
  };
  // The start is worked out outside the selects that guard a checked index.
  const bool suits = start->is_index && !reads_data(start) &&
                     std::ranges::all_of(free_variables(start), is_earlier);
  return suits ? start : Expr();
}

}  // namespace

std::string obstacle_to_aligning(const Plan& plan, const LoopId& loop, const BufferPtr& buffer) {
  const Nest& nest = plan[loop.nest];
  if ((!nest.is<Map>() && !nest.reduces()) || nest.is_in_step || nest.is_open())
    return "it is not a plain map or reduction";
  const auto is_own = [&](const EarlyStart& start) { return start.axis.same_as(loop.axis); };
  if (!is_defining_axis(nest, loop.axis) || std::ranges::any_of(nest.early_starts, is_own))
    return "it is split or aligned already";
  if (!std::ranges::all_of(nest.reduce_axes, has_fixed_range)) return "a range varies";
  if (!start_of_row(plan, loop, buffer).defined())
    return "it does not run along rows that its earlier output axes choose";
  return "";
}

void align(Plan& plan, const LoopId& loop, const BufferPtr& buffer) {
  if (const std::string obstacle = obstacle_to_aligning(plan, loop, buffer); !obstacle.empty())
    fail("cannot align {} with {}: {}", plan.name_of(loop), buffer->name, obstacle);
  const auto period = Gpu::vector_bytes / static_cast<std::int64_t>(size_of(buffer->dtype));
  const Expr start = start_of_row(plan, loop, buffer);
  plan[loop.nest].early_starts.push_back({loop.axis, simplify(start % period), period});
}

namespace {

const Definition<align> align_directive({
    .name = "align",
    .parameters = {"loop", "tensor"},
    .example = "align Y.j X",
    .summary = "Starts `loop` early, so that its vectors reach 16 aligned bytes of `tensor`.",
});

}  // namespace
}  // namespace texc::schedule
