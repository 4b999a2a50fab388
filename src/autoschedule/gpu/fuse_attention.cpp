// Attention's maximum and sums become one recurrence over the keys. Any other sum of its scores, as
// in the gradient, computes them again. Each is a launch of warp tiles (warp_group.h).

#include <algorithm>
#include <ranges>

#include "autoschedule/gpu/contraction.h"
#include "autoschedule/gpu/rules.h"
#include "autoschedule/gpu/warp_group.h"
#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/steps.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

using Member = WarpGroup::Member;

/// Where several blocks share the keys, each takes a *run* of them. That has at least so many
/// steps, to pay for filling its pipeline.
constexpr std::int64_t least_steps_in_run = 4;
constexpr std::int64_t most_runs = 64;

/// Whether only reductions need the scores and the maps of them, so that none need be stored.
bool are_only_reduced(ScheduleBuilder& builder, NestId scores) {
  const Plan& plan = builder.plan();
  std::vector<NestId> tiles{scores};
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Nest& nest = plan[tiles[i]];
    if (nest.is_output() || builder.points(nest.axes) != builder.points(plan[scores].axes))
      return false;
    for (const NestId next : plan.readers(tiles[i])) {
      if (!plan[next].is<Map>() && !plan[next].reduces()) return false;
      if (plan[next].is<Map>() && std::ranges::count(tiles, next) == 0) tiles.push_back(next);
    }
  }
  return true;
}

/// The axes along which the reduction reads rows of such scores.
std::vector<std::size_t> candidate_rows(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  std::vector<std::size_t> rows;
  if (!nest.reduces() || nest.reduce_axes.size() != 1 || nest.keeps_order() || nest.is_pinned ||
      needs_plain_order(nest) || !obstacle_to_sharing_work(nest).empty() ||
      !has_fixed_range(nest.reduce_axes.front()) || !is_const(nest.reduce_axes.front().lo(), 0))
    return rows;
  for (std::size_t d = nest.axes.size(); d-- > 0;) {
    const auto has_scores = [&](const Expr& load) {
      const std::optional<NestId> scores =
          scores_behind(plan, load, nest.axes[d], nest.reduce_axes.front());
      return scores && are_only_reduced(builder, *scores);
    };
    if (std::ranges::any_of(collect(nest.operands, Op::Load), has_scores)) rows.push_back(d);
  }
  return rows;
}

/// The nest as a member whose axes are `taken`, and one more at most, which must be short.
std::optional<Member> member_with(const Plan& plan, NestId id, const Expr& row,
                                  const std::vector<Expr>& taken) {
  const Nest& nest = plan[id];
  const Expr key = nest.reduces() ? Expr(nest.reduce_axes.front()) : Expr();
  Member member{id, row, key, key};
  for (const Axis& axis : nest.axes) {
    if (position(taken, axis) >= 0 || is_single(axis)) continue;
    if (!member.column.same_as(key) || !is_const(axis.lo(), 0) || !is_const(axis.hi()))
      return std::nullopt;
    member.column = axis;
  }
  return member;
}

struct Levels {
  LoopId warp;
  Expr rows;
};

/// Cuts a nest's rows into blocks and warps. The blocks take its `others` too.
Levels bind_rows(ScheduleBuilder& builder, LoopId row, Loops others, const WarpShape& shape) {
  LoopId warp = split_off(builder, row, shape.rows * shape.warps, "warp");
  const LoopId rows = split_off(builder, warp, shape.rows, "row");
  others.push_back(row);
  builder.move_outermost(joined({others, {warp}}));
  builder.apply<bind_loop>(builder.fuse(others, "block"), LoopKind::BlockX);
  builder.apply<bind_loop>(warp, LoopKind::ThreadY);
  return {warp, rows.axis};
}

/// Which axis is the row, and how a launch divides its work, as found on copies of the schedule.
struct Design {
  std::size_t row;
  WarpShape shape{0, 0, 4 * Gpu::fragment_side, 0};
  std::int64_t runs = 1;
};

/// A maximum with its sums.
class FusedSoftmax {
 public:
  FusedSoftmax(ScheduleBuilder& builder, NestId peak, const Design& design)
      : builder_(builder),
        plan_(builder.plan()),
        design_(design),
        steps_(builder.apply<online_softmax>(peak, design.shape.keys, OptionalCount{design.runs})),
        row_(design.row + (design.runs > 1 ? 2 : 1)),
        group(builder, own_steps()) {}

  bool gather() {
    const Nest& loop = plan_[steps_.recurrence];
    for (const Recurrence::Member& state : std::vector(std::get<Recurrence>(loop.kind).members)) {
      const std::optional<Member> member =
          along(plan_.producer(state.present).value(), state.dimensions);
      if (!member || !group.add(*member)) return false;
    }
    for (const NestId id : plan_.readers(steps_.recurrence)) absorb_results(id);
    for (const NestId id : plan_.readers(steps_.recurrence)) {
      if (!obstacle_to_joining(plan_, id, steps_.recurrence).empty()) return false;
      AxisMap axes = axes_that_follow(plan_, id, steps_.recurrence);
      axes.erase(axes.begin());
      const std::optional<Member> result =
          std::ranges::all_of(axes, &std::optional<std::size_t>::has_value) ? along(id, axes, 1)
                                                                            : std::nullopt;
      if (!result) return false;
      results_.push_back(*result);
    }
    return true;
  }

  void write() {
    const NestId id = steps_.recurrence;
    Loops others;
    for (std::size_t a = 1; a < plan_[id].axes.size(); ++a) {
      if (a != row_) others.push_back({id, plan_[id].axes[a]});
    }
    const LoopId warp = bind_rows(builder_, {id, plan_[id].axes[row_]}, others, design_.shape).warp;
    group.write(design_.shape, warp, {id, plan_[id].axes.front()});
    for (const Member& result : results_) {
      builder_.apply<compute_with>(result.id, warp);
      group.bind_tile(result);
    }
  }

 private:
  std::vector<NestId> own_steps() const {
    std::vector<NestId> nests = step_of(plan_, steps_.recurrence);
    std::ranges::move(plan_.readers(steps_.scores), std::back_inserter(nests));
    nests.push_back(steps_.scores);
    return nests;
  }

  /// `dimensions` are the nest's for the recurrence's axes, from the one at `first` on.
  std::optional<Member> along(NestId id, const AxisMap& dimensions, std::size_t first = 0) const {
    std::vector<Expr> taken;
    for (const std::optional<std::size_t>& d : dimensions)
      taken.push_back(plan_[id].axes[d.value()]);
    return member_with(plan_, id, taken[row_ - first], taken);
  }

  /// A result that needs another, as a sum does its total, gets that from the registers too.
  void absorb_results(NestId id) {
    while (!plan_[id].results.empty()) {
      const std::vector<NestId> results = plan_.readers(steps_.recurrence);
      const auto needed = std::ranges::find_if(
          results, [&](NestId other) { return std::ranges::count(plan_.readers(other), id) > 0; });
      if (needed == results.end()) return;
      const bool is_own = plan_.readers(*needed).size() == 1 && !plan_[*needed].is_output();
      builder_.apply<compute_inline>(is_own ? *needed
                                            : builder_.apply<recompute>(*needed, id, NewName{}));
    }
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
  Design design_;
  SoftmaxSteps steps_;
  std::size_t row_;  ///< Among the recurrence's axes.
  std::vector<Member> results_;

 public:
  WarpGroup group;
};

/// Any other sum of scores, as a member with this row.
std::optional<Member> root_for(const Plan& plan, NestId id, std::size_t row) {
  const Nest& nest = plan[id];
  std::vector<Expr> of_scores;
  for (const Expr& load : collect(nest.operands, Op::Load)) {
    if (!scores_behind(plan, load, nest.axes[row], nest.reduce_axes.front())) continue;
    for (const Axis& axis : axes_used(nest, {load})) of_scores.push_back(axis);
  }
  return member_with(plan, id, nest.axes[row], of_scores);
}

/// Tries each row on a copy of the schedule, and takes the one along which most rows share their
/// keys. Where `gather` succeeds, it offers the group and the number of sets of rows.
template <typename Gather>
std::optional<Design> best_design(ScheduleBuilder& builder, NestId id,
                                  const std::vector<std::size_t>& rows, Gather gather) {
  const Nest& nest = builder.plan()[id];
  std::size_t best_row = 0;
  std::vector<WarpShape> best_shapes;
  std::int64_t most_shared = 0;
  for (const std::size_t row : rows) {
    ScheduleBuilder trial = builder.trial();
    gather(trial, row, [&](const WarpGroup& group, double others) {
      const std::int64_t extent = builder.estimate(nest.axes[row].hi());
      const std::int64_t shared = std::min(extent, group.rows_sharing_keys());
      std::vector<WarpShape> shapes =
          group.shapes(extent, others, builder.estimate(nest.reduce_axes.front().hi()));
      if (shapes.empty() || shared <= most_shared) return;
      most_shared = shared;
      best_row = row;
      best_shapes = std::move(shapes);
    });
  }
  if (best_shapes.empty()) return std::nullopt;
  return Design{best_row,
                best_shapes[choose_in_order(builder, id, "the warps", best_shapes.size())]};
}

/// Where rows are too few for the device, as in decoding, several blocks share the keys of each.
std::int64_t runs_for(ScheduleBuilder& builder, const Nest& peak, const Design& design) {
  const double warps = builder.points(peak.axes) / static_cast<double>(design.shape.rows);
  const double idle =
      static_cast<double>(gpu_of(builder).multiprocessors * tensor_core_warps) / warps;
  const double steps = builder.points(peak.reduce_axes) / static_cast<double>(design.shape.keys);
  const std::int64_t runs = power_of_two_for(std::min(idle, steps / least_steps_in_run), most_runs);
  return runs < parts_worth_a_launch ? 1 : runs;
}

/// The maximum and the totals over the runs are short, so each thread of a sum finds its own.
void combine_runs(ScheduleBuilder& builder, NestId peak, const std::vector<NestId>& sums) {
  const Plan& plan = builder.plan();
  const NestId last =
      *std::ranges::max_element(sums, {}, [&](NestId id) { return builder.points(plan[id].axes); });
  std::vector<NestId> others = sums;
  std::erase(others, last);
  others.push_back(peak);
  const auto is_only_for_last = [&](NestId id) {
    const auto is_among = [&](NestId reader) {
      return reader == last || std::ranges::count(others, reader) > 0;
    };
    return !plan[id].is_output() && std::ranges::all_of(plan.readers(id), is_among);
  };
  const auto needs_last = [&](NestId id) { return depends_on(plan, id, last); };
  if (std::ranges::any_of(others, needs_last) || !std::ranges::all_of(others, is_only_for_last))
    return;
  const LoopId results = builder.fuse(loops_of(last, plan[last].axes), "result");
  const LoopId thread = map_to_grid(builder, results, small_block_size);
  for (const NestId id : others) builder.apply<compute_at>(id, thread);
}

bool fuse_softmax(ScheduleBuilder& builder, NestId id, const std::vector<std::size_t>& rows) {
  const std::vector<NestId> sums = sums_under_peak(builder.plan(), id);
  if (sums.empty()) return false;
  const Nest peak = builder.plan()[id];
  std::optional<Design> design =
      best_design(builder, id, rows, [&](ScheduleBuilder& on, std::size_t row, auto offer) {
        FusedSoftmax fused(on, id, {row});
        if (fused.gather())
          offer(fused.group, builder.points(peak.axes) / builder.points({peak.axes[row]}));
      });
  if (!design) return false;
  design->runs = runs_for(builder, peak, *design);
  builder.explain("{} and its sums go through {} keys at a time{}, and no score is stored.",
                  peak.name, design->shape.keys,
                  design->runs > 1 ? fmt::format(" in {} runs", design->runs) : "");
  FusedSoftmax fused(builder, id, *design);
  ensure(fused.gather(), "attention fuses only on trial");
  fused.write();
  if (design->runs > 1) combine_runs(builder, id, sums);
  return true;
}

void fuse_sum(ScheduleBuilder& builder, NestId id, const std::vector<std::size_t>& rows) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  const auto others_of = [&](const Member& root) {
    std::vector<Axis> axes = nest.axes;
    std::erase_if(axes, [&](const Axis& axis) {
      return axis.same_as(root.row) || axis.same_as(root.column);
    });
    return axes;
  };
  const std::optional<Design> design =
      best_design(builder, id, rows, [&](ScheduleBuilder& on, std::size_t row, auto offer) {
        const std::optional<Member> root = root_for(plan, id, row);
        if (WarpGroup group(on, {}); root && group.add(*root))
          offer(group, builder.points(others_of(*root)));
      });
  if (!design) return;
  builder.explain("{} computes its scores again, {} at a time, and none is stored.", nest.name,
                  design->shape.keys);
  Member root = root_for(plan, id, design->row).value();
  WarpGroup group(builder, {});
  ensure(group.add(root), "a sum of scores fuses only on trial");
  const Levels levels =
      bind_rows(builder, {id, root.row}, loops_of(id, others_of(root)), design->shape);
  LoopId steps{id, root.key};
  const Expr within = split_off(builder, steps, design->shape.keys, "within").axis;
  root = {id, levels.rows, within, root.columns_are_keys() ? within : root.column};
  group.write(design->shape, levels.warp, steps, root);
}

}  // namespace

void fuse_attention(ScheduleBuilder& builder) {
  const Plan& plan = builder.plan();
  for (const NestId id : std::vector(plan.order())) {
    if (plan[id].results.empty()) continue;
    const std::vector<std::size_t> rows = candidate_rows(builder, id);
    if (rows.empty() || fuse_softmax(builder, id, rows)) continue;
    // Products that merely follow each other run faster one by one.
    const Nest& nest = plan[id];
    if (takes_exp(plan, id, nest.axes[rows.front()], nest.reduce_axes.front()))
      fuse_sum(builder, id, rows);
  }
}

}  // namespace texc::autoschedule
