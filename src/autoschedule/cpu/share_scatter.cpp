#include "autoschedule/cpu/share_scatter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "autoschedule/cpu/cost/cost_model.h"
#include "autoschedule/cpu/rules.h"
#include "ir/integer_ops.h"
#include "ir/offset.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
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

/// How many copies the result gets, or 1 for none. Where that depends on symbolic sizes, it asks
/// for a variant of the program that has them.
std::int64_t copies_for(ScheduleBuilder& builder, const Nest& nest, const OwnParts& parts,
                        double updates) {
  if (nest.reduce_axes.empty() || !std::ranges::all_of(nest.reduce_axes, has_fixed_range) ||
      updates < least_copied_updates || parts.are_enough() || lacks_identity(*nest.combiner) ||
      needs_plain_order(nest))
    return 1;
  Expr exact_updates = make_index(1);
  for (const Axis& axis : nest.all_axes()) exact_updates = exact_updates * (axis.hi() - axis.lo());
  const Expr elements = elements_in(*nest.results.front());
  const Expr is_dense = simplify(elements * (2 * updates_per_copied_element) <= exact_updates &&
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
  builder.move_outermost({part});
  builder.apply<parallel>(part);
  tile_nest(builder, RemainingLoops::whole(plan, plan[part.nest].fill().value()));
  tile_nest(builder, RemainingLoops::whole(plan, id));
  return part.nest;
}

/// Prices the ways that keep the order of each element's updates.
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
        last = builder_.split_into_blocks(last, steps).outer;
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
      Loops order{builder_.split_into_blocks(last, width).outer};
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

}  // namespace

std::optional<NestId> share_scatter(ScheduleBuilder& builder, NestId id, double cycles) {
  const Nest& nest = builder.plan()[id];
  const std::int64_t copies = copies_for(builder, nest, OwnParts(id, nest), builder.points(nest));
  if (copies > 1) return fill_copies(builder, id, copies);
  Sharing(builder, id, cycles).commit();
  return std::nullopt;
}

}  // namespace texc::autoschedule
