// The rules that change what a nest computes, and not just the order of its loops.

#include <algorithm>
#include <ranges>

#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/trial.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Less work than this is not worth the time of a trial: a tile shares it well enough.
constexpr int least_hoisted_instructions = 3;
/// A part of a scan stays in the L1 cache. Its length is no power of two, so that parts which run
/// side by side do not compete for a few of its sets.
constexpr std::int64_t scan_part = 2048 + 32;
/// For a product that makes rows of scores, a block must have several tiles of them.
constexpr double rows_of_product = 24;
/// Such a row is made in parts of this length.
constexpr std::int64_t row_part = 256;

void consider_hoisting(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  for (const Axis& axis : nest.axes) {
    const std::vector<Expr> parts = hoistable_parts(nest, axis);
    if (is_const(axis.hi(), 1) || instruction_count(parts) - std::ssize(collect(parts, Op::Load)) <
                                      least_hoisted_instructions)
      continue;
    change_if_cheaper(builder, {id}, "the work along " + name_of(axis), [&](ScheduleBuilder& on) {
      on.explain("Part of {} is the same for each {}, so it is computed once.", nest.name,
                 name_of(axis));
      on.apply<hoist>(LoopId{id, axis});
    });
  }
}

/// A short reduction of gathered elements, such as a neighbour's coordinates, gains nothing from a
/// tile of its own, and keeps its reader from having a step's work in registers.
void consider_expanding(ScheduleBuilder& builder, NestId id) {
  constexpr double most_steps = 4;
  const Plan& plan = builder.plan();
  const std::vector<NestId> readers = plan.readers(id);
  if (!obstacle_to_expanding(plan[id]).empty() ||
      builder.points(plan[id].reduce_axes) > most_steps || plan[id].is_output() ||
      plan[id].is_pinned || builder.is_constant(id) || readers.size() != 1 ||
      !plan[readers.front()].reduces())
    return;
  if (std::ranges::none_of(plan.loads(id), is_gather)) return;
  change_if_cheaper(
      builder, {readers.front(), id}, "the steps of " + plan[id].name, [&](ScheduleBuilder& on) {
        on.explain("{} has few steps, so it is written out where it is read.", plan[id].name);
        on.apply<expand>(id);
        on.apply<compute_inline>(id);
      });
}

void consider_separating(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  if (plan[id].reduce_axes.size() < 2) return;
  const LoopId window{id, plan[id].reduce_axes.front()};
  if (!obstacle_to_separating(plan[id], window.axis).empty()) return;
  NestId rows = id;
  change_if_cheaper(builder, {id}, "the window", [&](ScheduleBuilder& on) {
    on.explain("Windows of {} that overlap share what their rows reduce to.", plan[id].name);
    rows = on.apply<separate>(window, NewName{});
  });
  if (plan[id].reduce_axes.size() == 1) consider_separating(builder, rows);
}

void consider_mirroring(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  for (std::size_t column = 1; column < nest.axes.size(); ++column) {
    for (std::size_t row = 0; row < column; ++row) {
      if (is_const(nest.axes[row].hi(), 1) ||
          !obstacle_to_mirroring(nest, nest.axes[row], nest.axes[column]).empty())
        continue;
      change_if_cheaper(builder, {id}, "the symmetry", [&](ScheduleBuilder& on) {
        on.explain("{} is symmetric, so half of it is computed.", nest.name);
        on.apply<mirror>(LoopId{id, nest.axes[row]}, LoopId{id, nest.axes[column]}, NewName{});
        on.note_masks();
      });
    }
  }
}

/// Two passes cost little while a block of rows stays in the cache between them.
bool is_too_long(ScheduleBuilder& builder, NestId id, double rows) {
  const Nest& nest = builder.plan()[id];
  const double bytes = builder.points(nest.reduce_axes) *
                       static_cast<double>(size_of(nest.operands.front().dtype()));
  return 2 * rows * bytes > static_cast<double>(builder.target().l2_bytes);
}

void consider_one_pass(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const auto is_product = [&](const Expr& load) {
    const std::optional<NestId> producer = plan.producer(buffer_of(load));
    return producer && plan[*producer].reduces() && uses(load, plan[id].reduce_axes.front());
  };
  // Rows that another nest needs too, as attention's scores are, must be kept whole anyway.
  const auto is_another = [&, peak = peak_of(plan, id)](NestId reader) {
    return reader != id && reader != peak &&
           builder.points(plan[reader]) > builder.points(plan[id].axes);
  };
  for (const Expr& load : plan.loads(id)) {
    if (is_product(load) && std::ranges::any_of(plan.readers(buffer_of(load)), is_another)) return;
  }
  const double rows = std::ranges::any_of(plan.loads(id), is_product) ? rows_of_product : 1;
  if (!is_too_long(builder, id, rows)) return;
  builder.explain("The rows of {} are too long for the cache, so each part finds its own peak.",
                  plan[id].name);
  builder.apply<one_pass>(id, rows > 1 ? row_part : 16 * row_part);
}

/// Attention keeps whole rows of scores for a block of queries, unless not even a tile of them
/// would fit the cache.
/// Under a mask it always does, as a recurrence would take steps for the hidden parts too.
void consider_online_softmax(ScheduleBuilder& builder, NestId id) {
  constexpr double rows_of_tile = 5;
  const Plan& plan = builder.plan();
  std::vector<NestId> sums = sums_under_peak(plan, id);
  const auto is_product = [&](NestId sum) { return plan[sum].axes.size() > plan[id].axes.size(); };
  if (std::ranges::none_of(sums, is_product) || !is_const(plan[id].where, 1) ||
      range_of(plan[id].reduce_axes.front()) != Range::Constant ||
      !is_too_long(builder, id, rows_of_tile))
    return;
  // Scores that anything else needs are kept anyway.
  const auto is_covered = [&](NestId reader) {
    const auto is_sum = [&](NestId each) { return std::ranges::count(sums, each) > 0; };
    return reader == id || is_sum(reader) ||
           (plan[reader].is<Map>() && std::ranges::any_of(plan.readers(reader), is_sum));
  };
  const auto can_go = [&](const Expr& load) {
    const std::optional<NestId> scores = plan.producer(buffer_of(load));
    return scores && plan[*scores].reduces() && !plan[*scores].is_output() &&
           std::ranges::all_of(plan.readers(*scores), is_covered);
  };
  if (std::ranges::none_of(plan.loads(id), can_go)) return;
  builder.explain("The rows of {} are too long for the cache, so its sums follow the peak so far.",
                  plan[id].name);
  const NestId scores = builder.apply<online_softmax>(id, row_part, OptionalCount{}).scores;
  builder.apply<compute_inline>(scores);
  std::erase_if(sums, is_product);
  sums.push_back(id);
  for (const NestId each : sums) {
    if (obstacle_to_inlining(plan, each).empty()) builder.apply<compute_inline>(each);
  }
}

void consider_parts(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  if (builder.points({nest.axes[nest.scan_axis().value()]}) < 4 * scan_part) return;
  change_if_cheaper(builder, {id}, "the parts", [&](ScheduleBuilder& on) {
    on.explain("{} is a long scan, so parts of it run side by side.", nest.name);
    on.apply<split_scan>(id, scan_part);
  });
}

}  // namespace

void stack_products(ScheduleBuilder& builder) {
  const Plan& plan = builder.plan();
  const std::vector<NestId> order = plan.order();
  // Import puts the two parts of a complex sum side by side.
  for (std::size_t i = 1; i < order.size(); ++i) {
    const NestId id = order[i];
    const NestId sibling = order[i - 1];
    if (!obstacle_to_stacking(plan, id, sibling).empty()) continue;
    change_if_cheaper(builder, {id, sibling}, "the stacking", [&](ScheduleBuilder& on) {
      on.explain("{} and {} are one real product.", plan[id].name, plan[sibling].name);
      on.apply<stack>(id, sibling, NewName{});
      if (obstacle_to_inlining(on.plan(), sibling).empty()) on.apply<compute_inline>(sibling);
    });
  }
}

void rewrite_stages(ScheduleBuilder& builder) {
  const Plan& plan = builder.plan();
  const std::vector<NestId> order = plan.order();
  for (const NestId id : order) {
    if (!plan[id].results.empty() && !plan[id].is_in_step) consider_expanding(builder, id);
  }
  for (const NestId id : std::views::reverse(order)) {
    if (plan[id].results.empty() || builder.is_constant(id) || plan[id].is_in_step) continue;
    if (!scatters_before(plan, id).empty()) {
      builder.explain("{} takes the updates of the scatters that it starts from.", plan[id].name);
      builder.apply<merge_scatters>(id);
    }
    if (peak_of(plan, id)) consider_one_pass(builder, id);
    consider_online_softmax(builder, id);
    if (plan[id].results.empty()) continue;
    if (plan[id].reduces()) consider_separating(builder, id);
    if (plan[id].reduces()) consider_hoisting(builder, id);
    if (plan[id].reduces()) consider_mirroring(builder, id);
    if (obstacle_to_splitting_scan(plan[id]).empty()) consider_parts(builder, id);
  }
}

}  // namespace texc::autoschedule
