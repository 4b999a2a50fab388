// Neighbouring windows overlap, so they can share what each of their rows reduces to:
//
//     Y[y, x] = max(X[y + r, x + s], axis=(r, s))
//
// becomes
//
//     Y_rows[t, x] = max(X[t, x + s], axis=s)
//     Y[y, x] = max(Y_rows[y + r, x], axis=r)
//
// A window of 7 by 7 then takes 14 steps, and not 49.

#include <algorithm>
#include <optional>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The window's axis matters only in the sum `pure * stride + window`.
struct Slide {
  std::size_t pure;
  std::int64_t stride;
};

bool slides_so(const Nest& nest, const Axis& window, const Slide& slide) {
  const Axis& pure = nest.axes[slide.pure];
  // With a longer stride, the rows between two windows would be computed too.
  const bool has_no_gaps =
      slide.stride == 1 || (slide.stride > 1 && is_const(simplify(window.hi() >= slide.stride), 1));
  if (!has_no_gaps || !is_const(pure.lo(), 0)) return false;
  Substituter moved({{pure, make_index(0)}, {window, pure * slide.stride + window}});
  std::vector<Expr> parts = nest.operands;
  parts.push_back(nest.where);
  Simplifier simplifier;
  return same(simplifier(moved(parts)), simplifier(parts));
}

std::optional<Slide> slide_of(const Nest& nest, const Axis& window) {
  std::optional<Slide> found;
  visit(nest.operands, [&](const Expr& e) {
    if (found || !e->is_index || !uses(e, window)) return;
    const Linear sum = Linear::of(e);
    for (std::size_t d = 0; d < nest.axes.size() && sum.coefficient_of(window) == 1; ++d) {
      if (const std::int64_t stride = sum.coefficient_of(nest.axes[d]); stride != 0)
        found = Slide{d, stride};
    }
  });
  return found && slides_so(nest, window, *found) ? found : std::nullopt;
}

}  // namespace

std::string obstacle_to_separating(const Nest& nest, const Expr& axis) {
  const int place = position(nest.reduce_variables(), axis);
  if (!nest.reduces() || place < 0) return "it is no axis of a reduction";
  if (std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty()) return obstacle;
  if (nest.keeps_order() || needs_plain_order(nest)) return "its reducer must keep its order";
  if (!std::ranges::all_of(nest.reduce_axes, has_fixed_range) ||
      !is_const(nest.reduce_axes[place].lo(), 0))
    return "its ranges must depend on sizes alone, and this one must start at 0";
  if (!slide_of(nest, nest.reduce_axes[place]))
    return "what it reduces must use that axis only in its sum with another, as in X[y + r]";
  return "";
}

NestId separate(Plan& plan, const LoopId& loop, const NewName& name) {
  const NestId id = loop.nest;
  if (const std::string obstacle = obstacle_to_separating(plan[id], loop.axis); !obstacle.empty())
    fail("cannot separate {}: {}", plan.name_of(loop), obstacle);
  Nest rows = plan[id];
  const auto place = rows.reduce_axes.begin() + position(rows.reduce_variables(), loop.axis);
  const Axis window = std::move(*place);
  const auto [d, stride] = slide_of(rows, window).value();
  const Axis pure = rows.axes[d];

  rows.reduce_axes.erase(place);
  rows.axes[d] =
      Axis(pure, pure.lo(), simplify(maximum((pure.hi() - 1) * stride + window.hi(), 0)));
  rows.condition = simplify(rows.condition && pure.hi() > 0 && window.hi() > 0);
  Substituter in_rows({{pure, make_index(0)}, {window, pure}});
  Simplifier simplifier;
  rows.where = simplifier(in_rows(rows.where));
  rows.set_reduction(rows.combiner, simplifier(in_rows(rows.operands)));
  rows.values = rows.accumulators;
  const NestId made = add_producer(plan, id, new_stage_name(plan, name, rows.name + "_rows"), rows);

  Nest& nest = plan[id];
  std::vector<Expr> index = nest.axis_variables();
  index[d] = simplify(pure * stride + window);
  nest.operands = loads_at(plan[made], index);
  nest.where = true;
  nest.reduce_axes = {window};
  nest.reset_loops();
  plan.redefined(id);
  return made;
}

namespace {

const Definition<separate> separate_directive({
    .name = "separate",
    .parameters = {"loop"},
    .new_names = {"name"},
    .example = "separate Y.r [as Y_rows]",
    .summary =
        "Reduces each row of a sliding window once, in `stage_rows`; `loop` counts the rows.",
});

}  // namespace
}  // namespace texc::schedule
