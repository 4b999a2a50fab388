#include <algorithm>
#include <bit>
#include <ranges>

#include "autoschedule/cpu/cost/cost_model.h"
#include "autoschedule/cpu/rules.h"
#include "ir/integer_ops.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/borders.h"
#include "schedule/cost.h"
#include "schedule/primitives/plain_order.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A private copy of the result has to be cleared and merged, so each needs this many updates per
/// element. Their number never depends on the machine or the threads, so neither do the result's
/// bits. With symbolic sizes there are as many copies.
constexpr std::int64_t updates_per_copied_element = 4;
constexpr std::int64_t max_copies = 16;
/// Fewer updates than this never get copies.
constexpr double least_copied_updates = 24'000;
/// What is precomputed for this many updates stays in the L1 cache.
constexpr std::int64_t precomputed_steps = 256;

Expr count_of(const std::vector<Expr>& extents) {
  Expr product = make_index(1);
  for (const Expr& extent : extents) product = product * extent;
  return product;
}

/// The outermost loops around all others, whose steps write apart, as many as make enough parts.
struct OwnParts {
  Loops loops;
  Expr count = make_index(1);

  OwnParts(NestId id, const Nest& nest) {
    for (std::size_t i = 0; i + 1 < nest.loops.size() && !are_enough(); ++i) {
      const int d = position(nest.axis_variables(), nest.loops[i].axis);
      if (d < 0) break;
      loops.push_back({id, nest.axes[d]});
      count = simplify(count * (nest.axes[d].hi() - nest.axes[d].lo()));
    }
  }
  bool are_enough() const { return is_const(count) && count->value > max_copies; }
};

/// The plain loops, but with vectors along dimension `d`, which goes innermost.
Tiling with_vector(Tiling tiling, const AccessAnalysis& analysis, std::size_t d) {
  const Dimension& row = analysis.dimensions[d];
  std::int64_t width = analysis.lanes;
  while (row.is_fixed && analysis.write.steps[d] == Step::Next &&
         width < 4 * std::int64_t{analysis.lanes} && row.extent % (2 * width) == 0)
    width *= 2;
  std::ranges::stable_partition(tiling.order, [&](std::size_t other) { return other != d; });
  tiling.vector = d;
  tiling.cuts[d].tile = row.is_fixed ? std::min(width, row.extent) : width;
  return tiling;
}

/// An innermost loop that updates neighbouring elements is the vector. Otherwise any pure axis may
/// be: its lanes share the work on the other indices, and never meet in one element.
Tiling choose_vector(ScheduleBuilder& builder, NestId id, const AccessAnalysis& analysis,
                     const CostModel& model) {
  Tiling plain(analysis);
  std::ranges::stable_sort(plain.order, {}, [&](std::size_t d) {
    return builder.plan()[id].loops_from(analysis.dimensions[d].axis).back();
  });
  // Windows that overlap, as in `Y[128 * i + j]`, collide only with each other.
  const std::size_t last = plain.order.back();
  const Dimension& window = analysis.dimensions[last];
  const auto runs_along = [&](const Expr& index) {
    return !index->reads_memory && has_unit_stride(index, window.axis);
  };
  if (!analysis.is_pure(last) && analysis.write.steps[last] == Step::Next &&
      is_size_formula(window.exact_extent) && window.extent >= analysis.lanes &&
      std::ranges::any_of(builder.plan()[id].written_index(), runs_along))
    return with_vector(plain, analysis, last);
  std::vector<Tiling> tilings{plain};
  for (const std::size_t d : plain.order) {
    if (!analysis.is_pure(d) || analysis.is_trivial(d) || analysis.dimensions[d].sets_a_range ||
        analysis.write.steps[d] == Step::Irregular)
      continue;
    tilings.push_back(with_vector(plain, analysis, d));
    if (d == plain.order.back() && analysis.write.steps[d] == Step::Next) return tilings.back();
  }
  std::vector<double> prices;
  prices.reserve(tilings.size());
  for (const Tiling& tiling : tilings) prices.push_back(model.price(tiling).mean());
  return tilings[builder.choose(id, "the vector", prices)];
}

/// The vector's loop goes innermost, and the other pure loops outermost, where threads can share
/// them.
void arrange_loops(ScheduleBuilder& builder, const AccessAnalysis& analysis, const Tiling& tiling) {
  const auto place = [&](std::size_t d) {
    return d == tiling.vector ? 2 : analysis.is_pure(d) ? 0 : 1;
  };
  std::vector<std::size_t> order = tiling.order;
  std::ranges::stable_sort(order, {}, place);
  Loops loops;
  for (const std::size_t d : order) loops.push_back(analysis.dimensions[d].loops.front());
  builder.reorder(loops);
}

std::int64_t copies_for(ScheduleBuilder& builder, const Nest& nest, const OwnParts& parts,
                        double updates) {
  if (nest.reduce_axes.empty() || !std::ranges::all_of(nest.reduce_axes, has_fixed_range) ||
      updates < least_copied_updates || parts.are_enough() || lacks_identity(*nest.combiner) ||
      needs_plain_order(nest))
    return 1;
  std::vector<Expr> extents;
  for (const Axis& axis : nest.all_axes()) extents.push_back(axis.hi() - axis.lo());
  const Expr elements = count_of(nest.results.front()->shape);
  const Expr is_dense = simplify(elements * (2 * updates_per_copied_element) <= count_of(extents) &&
                                 parts.count <= max_copies);
  const double ratio =
      updates / static_cast<double>(builder.estimate(elements)) / updates_per_copied_element;
  if (is_const(is_dense)) {
    return static_cast<std::int64_t>(
        std::bit_floor(static_cast<unsigned>(std::clamp<double>(ratio, 1, max_copies))));
  }
  if (ratio >= updates_per_copied_element && builder.is_variant())
    return updates_per_copied_element;

  Variant dense{is_dense, {}, fmt::format("Many updates meet in each element of {}.", nest.name)};
  for (const Expr& size : collect({nest.reduce_axes.front().hi()}, Op::Var))
    dense.guesses[size] = make_index(1 << 28);
  if (dense.guesses.empty()) return 1;
  if (!nest.axes.empty() && nest.axes.back().hi()->op == Op::Var) {
    const Expr& row = nest.axes.back().hi();
    Variant narrow{row == 1 && is_dense, dense.guesses,
                   dense.reason + " Rows of one element need no vectors."};
    narrow.guesses[row] = make_index(1);
    builder.variants.push_back(std::move(narrow));
  }
  builder.variants.push_back(std::move(dense));
  return 1;
}

/// Each part of the updates fills a copy of its own, and a reduction then combines those.
NestId fill_copies(ScheduleBuilder& builder, NestId id, std::int64_t copies) {
  const Plan& plan = builder.plan();
  builder.explain("{} is small beside its updates, so {} parts of them fill copies of their own.",
                  plan[id].name, copies);
  const LoopId updates{id, plan[id].reduce_axes.front()};
  LoopId part =
      builder.partition(updates, copies, updates.name() + "_part", updates.name() + "_within")
          .outer;
  part.nest = builder.rfactor(part, "_parts");
  Loops order{part};
  for (const Loop& loop : plan[part.nest].loops) {
    if (!loop.axis.same_as(part.axis)) order.push_back({part.nest, loop.axis});
  }
  builder.reorder(order);
  builder.apply<parallel>(part);
  tile_nest(builder, RemainingLoops::whole(plan, plan[part.nest].fill().value()));
  tile_nest(builder, RemainingLoops::whole(plan, id));
  return part.nest;
}

/// The ways for threads to share a scatter, none of which changes the order of an element's
/// updates.
class Sharing {
 public:
  Sharing(ScheduleBuilder& builder, NestId id, double cycles)
      : builder_(builder), id_(id), nest_(builder.plan()[id]), cycles_(cycles) {
    propose(cycles, [] {});
    by_own_parts();
    by_columns();
    by_rows();
  }

  void commit() { ways_[builder_.choose(id_, "the threads", prices_)](); }

 private:
  void propose(double price, std::function<void()> write) {
    prices_.push_back(price);
    ways_.push_back(std::move(write));
  }

  /// A thread that owns columns or rows still looks at every index, at this price for each.
  double with_all_indices(double each) const {
    std::vector<Axis> axes = nest_.reduce_axes;
    for (const Axis& axis : nest_.axes) {
      const auto is_read_at = [&](const Expr& index) {
        return index->reads_memory && uses(index, axis);
      };
      if (std::ranges::any_of(nest_.written_index(), is_read_at)) axes.push_back(axis);
    }
    return parallel_time(builder_.target(), cycles_, builder_.target().threads) +
           builder_.points(axes) * each;
  }

  void by_own_parts() {
    const OwnParts parts(id_, nest_);
    if (parts.loops.empty()) return;
    const auto count = static_cast<double>(builder_.estimate(parts.count));
    propose(parallel_time(builder_.target(), cycles_, count), [this, count,
                                                               loops = parts.loops]() mutable {
      builder_.explain("Each step of {}.{} writes its own part.", nest_.name, stem_of(loops));
      // Each step of fused loops starts with a division, which a short task would notice.
      const auto steps = std::llround(machine_.fork / 4 * count / cycles_);
      if (LoopId& last = loops.back(); loops.size() > 1 && steps > 1)
        last = builder_.split(last, steps, last.name() + "_block", last.name() + "_in").outer;
      builder_.apply<parallel>(builder_.fuse(loops, "part"));
    });
  }

  void by_columns() {
    const LoopId last{id_, nest_.loops.back().axis};
    const int d = position(nest_.axis_variables(), last.axis);
    // CPUs fetch cache lines in pairs, which two threads must not share.
    const std::int64_t unit =
        2 * cache_line / static_cast<std::int64_t>(size_of(nest_.results.front()->dtype));
    const int threads = builder_.target().threads;
    if (d < 0) return;
    // Steps of any other axis write planes of their own, of which a few stay in the cache.
    const bool are_planes = !nest_.written_index().back().same_as(last.axis);
    const Expr& extent = nest_.axes[d].hi();
    if (!are_planes && (!is_const(extent) || extent->value < threads * unit)) return;
    const std::int64_t width =
        are_planes ? unit / 2 : round_up(ceil_div(extent->value, threads), unit);
    propose(with_all_indices(are_planes ? 0 : machine_.latency), [this, last, width] {
      builder_.explain("Each thread owns some columns of {}.", nest_.name);
      Loops order{builder_.split(last, width, last.name() + "_block", last.name() + "_in").outer};
      for (std::size_t i = 0; i + 2 < nest_.loops.size(); ++i)
        order.push_back(builder_.plan().loop_at(id_, i));
      builder_.reorder(order);
      builder_.apply<parallel>(order.front());
    });
  }

  void by_rows() {
    if (nest_.reduce_axes.empty()) return;
    // Whether a row is its own is a branch that it cannot predict.
    propose(with_all_indices(2 * machine_.latency), [this] {
      builder_.explain("Each thread owns some rows of {}.", nest_.name);
      builder_.apply<parallel>(LoopId{id_, nest_.reduce_axes.front()});
    });
  }

  ScheduleBuilder& builder_;
  const Machine& machine_ = machine_of(builder_.target());
  NestId id_;
  const Nest& nest_;
  double cycles_;
  std::vector<double> prices_;
  std::vector<std::function<void()>> ways_;
};

/// Where the updates go one at a time, their arithmetic moves to a nest that can have vectors.
std::optional<NestId> precompute_updates(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  if (nest.reduce_axes.empty() || !nest.axes.empty()) return std::nullopt;
  const Axis& axis = nest.reduce_axes.front();
  const std::vector<Expr> parts = precomputable_parts(nest, axis);
  // Each part is also stored, and loaded again.
  if (instruction_count(parts) <= 3 * std::ssize(parts) ||
      builder.points({axis}) < precomputed_steps)
    return std::nullopt;
  builder.explain("The updates of {} go one at a time, but their arithmetic can have vectors.",
                  nest.name);
  return builder.apply<precompute>(LoopId{id, axis}, NewName{});
}

/// Computes `updates` a block at a time, unless threads share the loop and would each do all of it.
void place_updates(ScheduleBuilder& builder, NestId updates, const LoopId& loop) {
  const Plan& plan = builder.plan();
  if (plan[loop.nest].loops[plan.position_of(loop)].kind != LoopKind::Serial)
    return tile_nest(builder, RemainingLoops::whole(plan, updates));
  builder.apply<compute_at>(
      updates,
      builder.split(loop, precomputed_steps, loop.name() + "_block", loop.name() + "_in").outer);
  const int lanes = builder.target().vector_bytes / static_cast<int>(size_of(Float32));
  const LoopId own = plan.loop_at(updates, 0);
  builder.apply<vectorize>(
      builder.split(own, lanes, own.name() + "_tile", own.name() + "_lane").inner);
}

/// The innermost loops are written out if they have few steps, as the corners of a cell do.
void unroll_short_loops(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  const auto selects_by = [&](const Axis& axis) {
    return std::ranges::any_of(collect(nest.expressions(), Op::Select), [&](const Expr& choice) {
      return !choice->operands[0]->reads_memory && uses(choice->operands[0], axis);
    });
  };
  const bool has_vector = nest.loops.back().kind == LoopKind::Vector;
  std::int64_t room = max_copies;
  for (const Axis& axis : std::views::reverse(nest.reduce_axes)) {
    const std::optional<std::size_t> place = nest.loop_of(axis);
    if (range_of(axis) != Range::Constant || !place || nest.loops[*place].kind != LoopKind::Serial)
      return;
    room /= std::max<std::int64_t>(axis.hi()->value - axis.lo()->value, 1);
    // Beside vectors, a loop costs little. It is written out only to settle selects among updates.
    if (room == 0 || (has_vector && !selects_by(axis))) return;
    builder.apply<unroll>(LoopId{id, axis});
  }
}

}  // namespace

void tile_scatter(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  if (plan[id].loops.empty()) return;
  const std::optional<NestId> updates = precompute_updates(builder, id);
  const RemainingLoops whole = RemainingLoops::whole(plan, id);
  const AccessAnalysis analysis(builder, whole, false);
  const CostModel model(builder, whole, analysis);
  const Tiling tiling = choose_vector(builder, id, analysis, model);
  if (tiling.vector) arrange_loops(builder, analysis, tiling);
  const std::int64_t copies =
      copies_for(builder, plan[id], OwnParts(id, plan[id]), builder.points(plan[id]));
  if (copies > 1) {
    id = fill_copies(builder, id, copies);
  } else {
    Sharing(builder, id, model.price(tiling).large).commit();
  }
  if (tiling.vector) {
    const std::string stem = name_of(analysis.dimensions[*tiling.vector].axis);
    const LoopId row{id, plan[id].loops.back().axis};
    builder.apply<vectorize>(
        builder.split(row, tiling.cuts[*tiling.vector].tile, stem + "_tile", stem + "_lane").inner);
  }
  if (updates) place_updates(builder, *updates, plan.loop_at(id, copies > 1 ? 1 : 0));
  unroll_short_loops(builder, id);
}

}  // namespace texc::autoschedule
