#include "lower/nests/loop_nest.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/mask_conditions.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/axis_values.h"
#include "schedule/guarded.h"
#include "schedule/product.h"
#include "schedule/tile_limits.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Whether a bound may be any `int64` at all: it is neither an index nor a narrower type widened.
bool is_arbitrary_int64(const Expr& bound) {
  return !bound->is_index && !(bound->op == Op::Cast && bound->operands[0].dtype() < Int64);
}

/// `hi`, but at most 2^60 past `lo`, so that `hi - lo` cannot wrap. No loop runs for that long.
Expr capped_end(const Expr& lo, const Expr& hi) {
  constexpr std::int64_t endless = std::int64_t{1} << 60;
  return lo + cast(minimum(cast(maximum(hi, lo) - lo, UInt64), endless), Int64);
}

/// How many steps of one of its loops a warp takes together.
std::int64_t steps_at_once(const Nest& nest, LoopKind kind) {
  if (kind != LoopKind::Tensorized) return Gpu::fragment_side;
  return 2 * Gpu::vector_bytes /
         static_cast<std::int64_t>(size_of(summed_factors(nest).value()[0].dtype()));
}

/// Turns a nest's axes, splits and fuses into loops with ranges, and guards for what is left over:
///
///     Y[i: n] = f(i)        for i_outer in 0..(n + 3) // 4:
///     split Y.i 4             for i_inner in 0..4:
///                               if i_outer * 4 + i_inner < n: Y[...] = f(i_outer * 4 + i_inner)
class Resolver {
 public:
  Resolver(const Nest& nest, LoopNest& out) : nest_(nest), out_(out) {}

  void run() {
    out_.levels.resize(nest_.loops.size());
    for (std::size_t d = 0; d < nest_.axes.size(); ++d) {
      starts_[nest_.axes[d]] = out_.region.base[d];
      extents_[nest_.axes[d]] = out_.region.extent[d];
    }
    for (const Axis& axis : nest_.reduce_axes) choose_range(axis);
    for (const auto& [axis, steps, period] : nest_.early_starts) {
      // An axis that is not split has no vectors to align.
      if (!nest_.loop_of(axis)) start_early(axis, steps, period);
    }
    derive_extents(nest_.relations, extents_);
    const std::vector<Tail> tails = find_values();

    Substituter in_loops(values_);
    for (std::size_t i = 0; i < nest_.loops.size(); ++i) finish_level(i, in_loops);
    out_.definition.transform(std::ref(in_loops));
    out_.element = in_loops(nest_.written_index());
    out_.point = in_loops(nest_.axis_variables());
    add_guards(tails, in_loops);
  }

 private:
  /// Whether the loops of `axis` can run over just its own range: all that the range depends on is
  /// settled, and valid, by the time that they start.
  bool can_follow_range(const Axis& axis) const {
    const std::size_t first = nest_.loops_from(axis).front();
    const bool is_data = reads_data(axis.lo()) || reads_data(axis.hi());
    const auto is_settled = [&](const Axis& other, bool is_reduce) {
      const std::vector<std::size_t> loops = nest_.loops_from(other);
      const bool is_used = uses(axis.lo(), other) || uses(axis.hi(), other);
      if (!is_used && !(is_data && is_reduce)) return true;
      const bool is_guarded = !nest_.reduces() || loops.front() >= nest_.accumulator_level();
      return loops.back() < first && (!is_data || !is_reduce || is_guarded);
    };
    for (const Axis& earlier : nest_.reduce_axes) {
      if (earlier.same_as(axis)) break;
      if (!is_settled(earlier, true)) return false;
    }
    return std::ranges::all_of(nest_.axes,
                               [&](const Axis& other) { return is_settled(other, false); });
  }

  void choose_range(const Axis& axis) {
    Expr lo = axis.lo();
    Expr hi = axis.hi();
    const std::size_t first = nest_.loops_from(axis).front();
    if (can_follow_range(axis)) {
      // A loop that is split or fused needs its extent, `hi - lo`.
      if (!nest_.loop_of(axis) && (is_arbitrary_int64(lo) || is_arbitrary_int64(hi)))
        hi = capped_end(lo, hi);
      for (auto [bound, suffix] : {std::pair(&lo, "_begin"), std::pair(&hi, "_end")}) {
        if ((*bound)->is_index && !reads_data(*bound)) continue;
        const Expr variable = make_variable(name_of(axis) + suffix, Variable::Kind::Axis);
        out_.levels[first].before.push_back({variable, std::exchange(*bound, variable)});
      }
    } else {
      // The loops cover the range for all steps of the others, and guards pick from that.
      Simplifier simplifier;
      const Interval range = interval_of(axis, nest_.all_axes(), simplifier);
      if (!range.bounded() || nest_.is_open() || reads_data(lo) || reads_data(hi)) {
        throw Error(fmt::format("the range of {}.{} is not known where its loops start", nest_.name,
                                name_of(axis)),
                    "keep its loops inside those of the axes that its bounds use, and do not "
                    "vectorize those",
                    nest_.location);
      }
      within_range_.insert(within_range_.end(), {lo <= axis, axis < hi});
      lo = range.lowest;
      hi = range.highest + 1;
    }
    starts_[axis] = lo;
    extents_[axis] = simplify(hi - lo);
  }

  /// Moves the first step of an aligned axis back by `steps`, and guards the steps that it gains.
  void start_early(const Expr& axis, const Expr& steps, std::int64_t period) {
    const Expr first = starts_.at(axis);
    const Expr end = first + extents_.at(axis);
    const bool is_pure = position(nest_.axis_variables(), axis) >= 0;
    for (const Expr& condition : {first <= axis, axis < end})
      out_.guards.push_back({condition, is_pure});
    starts_[axis] = first - steps;
    extents_[axis] = simplify(extents_.at(axis) + (period - 1));
  }

  /// The parts of a fused outer loop get names, which keeps the indices inside it linear.
  void name_fused_parts(std::size_t level, const Expr& axis, ExprMap<Expr>& offsets) {
    for (const Relation& relation : nest_.relations) {
      const auto* fuse = std::get_if<Fuse>(&relation);
      if (fuse == nullptr || !fuse->fused.same_as(axis)) continue;
      const std::vector<Expr> operands{offsets.at(axis), extents_.at(fuse->inner)};
      for (const auto& [part, op] :
           {std::pair(fuse->outer, Op::FloorDiv), std::pair(fuse->inner, Op::Mod)}) {
        const Expr variable = make_variable(name_of(part), Variable::Kind::Axis);
        offsets[part] = is_const(extents_.at(part), 1) ? make_index(0) : variable;
        out_.levels[level].inside.push_back(
            {variable, make(op, Int64, operands, Mark::Natural), extents_.at(part)});
        name_fused_parts(level, part, offsets);
      }
    }
  }

  std::vector<Tail> find_values() {
    ExprMap<Expr> offsets;
    for (std::size_t i = 0; i < nest_.loops.size(); ++i) {
      const Loop& loop = nest_.loops[i];
      LoopNest::Level& level = out_.levels[i];
      const Expr variable = make_variable(name_of(loop.axis), Variable::Kind::Axis);
      const bool is_whole =
          loop.role != Role::Pure && !is_tile(loop.kind) && starts_.contains(loop.axis);
      const Expr begin = is_whole ? starts_.at(loop.axis) : make_index(0);
      level.range = {variable, begin, begin + extents_.at(loop.axis)};
      offsets[loop.axis] = is_const(extents_.at(loop.axis), 1) ? make_index(0) : variable - begin;
      if (loop.role == Role::Pure && !is_tile(loop.kind)) name_fused_parts(i, loop.axis, offsets);
    }
    std::vector<Tail> tails = derive_offsets(nest_.relations, extents_, offsets);
    for (const Axis& axis : nest_.all_axes()) {
      values_[axis] = simplify(substitute(starts_.at(axis) + offsets.at(axis), values_));
    }
    return tails;
  }

  void finish_level(std::size_t i, Substituter& in_loops) {
    const Loop& loop = nest_.loops[i];
    LoopNest::Level& level = out_.levels[i];
    for (Let& let : level.before) let.value = in_loops(let.value);
    const Expr begin = simplify(in_loops(level.range.lo()));
    Expr end = simplify(in_loops(level.range.hi()));
    if (is_tile(loop.kind)) check_tile(i, end);
    if (loop.role == Role::Reduce && i < nest_.accumulator_level()) {
      // A loop outside the accumulators runs at least once, so that an empty reduction is stored.
      out_.guards.push_back({level.range < end, false});
      end = simplify(maximum(end, begin + 1));
    }
    level.range = {level.range, begin, end};
  }

  void check_tile(std::size_t i, const Expr& extent) {
    const Loop& loop = nest_.loops[i];
    const bool is_vector = loop.kind == LoopKind::Vector;
    const auto refuse = [&](const std::string& reason) {
      const std::string_view verb = is_vector                ? "vectorize"
                                    : !is_of_warp(loop.kind) ? "unroll"
                                    : nest_.is_tensorized()  ? "tensorize"
                                                             : "bind";
      throw Error(fmt::format("cannot {} {}: {}", verb, nest_.loop_name(i), reason),
                  fmt::format("split it, and {} the inner loop", verb), loop.location);
    };
    if (!is_const(extent))
      refuse(fmt::format("its extent, {}, is not a constant", to_string(extent)));
    std::int64_t steps = std::max<std::int64_t>(extent->value, 1);
    if (is_of_warp(loop.kind)) {
      const std::int64_t unit = steps_at_once(nest_, loop.kind);
      if (nest_.is_tensorized() && loop.kind != LoopKind::WarpRows && steps % unit != 0)
        refuse(fmt::format("its extent is {}, and not a multiple of {}", steps, unit));
      steps = ceil_div(steps, unit);
    }
    if (is_vector && steps > max_lanes)
      refuse(fmt::format("it has {} steps, and a vector at most {}", steps, max_lanes));
    if (!is_vector && steps > max_unrolled_steps / unrolled_steps_) {
      refuse(fmt::format("a stage may unroll at most {} steps in all", max_unrolled_steps));
    }
    if (!is_vector) unrolled_steps_ *= steps;
    tile_elements_ *= steps;
    if (tile_elements_ > max_tile_elements)
      refuse(fmt::format("a tile may have at most {} elements", max_tile_elements));
  }

  /// A region may stick out of the shape. That part gets guards, or zeros in a nest that pads.
  void keep_within_shape(std::vector<LoopNest::Guard>& wanted, Substituter& in_loops) {
    std::vector<Expr> within_shape;
    for (const Axis& axis : nest_.axes) {
      if (range_of(axis) == Range::Open || !nest_.level) continue;
      if (nest_.pads_with_zeros()) {
        within_shape.insert(within_shape.end(), {axis.lo() <= axis, axis < axis.hi()});
        continue;
      }
      wanted.push_back({axis.lo() <= axis, true});
      wanted.push_back({axis < axis.hi(), true, true});
    }
    for (const Expr& limit : out_.region.limits) {
      if (nest_.pads_with_zeros()) {
        within_shape.push_back(limit);
      } else {
        wanted.push_back({limit, true});
      }
    }
    if (!within_shape.empty()) {
      for (Expr& value : out_.definition.values)
        value = zero_unless(in_loops(conjunction(within_shape)), value);
    }
  }

  void add_guards(const std::vector<Tail>& tails, Substituter& in_loops) {
    std::vector<LoopNest::Guard> wanted;
    const bool reads_bounds =
        std::ranges::any_of(out_.levels, [](const auto& l) { return !l.before.empty(); });
    for (std::size_t d = 0; reads_bounds && d < nest_.axes.size(); ++d) {
      wanted.push_back({nest_.axes[d].lo() < nest_.axes[d].hi(), true});
    }
    wanted.insert(wanted.end(), out_.guards.begin(), out_.guards.end());
    for (const Tail& tail : tails) {
      const bool is_pure = nest_.loops[nest_.loops_from(tail.axis).front()].role == Role::Pure;
      wanted.push_back({tail.condition, is_pure, is_pure});
    }
    keep_within_shape(wanted, in_loops);
    for (const Expr& condition : within_range_) wanted.push_back({condition, false});
    for (const Expr& condition : conjuncts(nest_.where))
      wanted.push_back({.condition = condition, .is_pure = false, .is_mask = is_mask(condition)});
    for (const Expr& condition : nest_.demand)
      wanted.push_back({.condition = condition, .is_pure = true, .is_mask = true});

    out_.guards.clear();
    for (LoopNest::Guard& guard : wanted) {
      guard.condition = simplify(in_loops(guard.condition));
      if (guard.is_mask) guard.condition = without_quotient(guard.condition);
      if (!is_const(guard.condition, 1)) place(guard);
    }
  }

  std::size_t depth_of(const Expr& e) const {
    for (std::size_t depth = out_.levels.size(); depth > 0; --depth) {
      const LoopNest::Level& level = out_.levels[depth - 1];
      const auto is_used = [&](const Let& let) { return uses(e, let.variable); };
      if (uses(e, level.range) || std::ranges::any_of(level.before, is_used) ||
          std::ranges::any_of(level.inside, is_used)) {
        return depth;
      }
    }
    return 0;
  }

  /// A guard goes just inside the last loop that it uses. Outer loops get what it implies for them,
  /// so that they skip the steps in which it never holds.
  void place(LoopNest::Guard guard) {
    const std::size_t least = guard.is_pure || !nest_.reduces() ? 0 : nest_.accumulator_level();
    if (reads_data(guard.condition)) {
      guard.depth = out_.levels.size();
      out_.guards.push_back(guard);
      return;
    }
    Simplifier simplifier;
    std::optional<Linear> slack = slack_of(guard.condition);
    for (;;) {
      guard.depth = std::max(depth_of(guard.condition), least);
      // A tile that is partly in demand is computed whole.
      const bool is_in_tile = guard.depth > 0 && is_tile(nest_.loops[guard.depth - 1].kind);
      if (!guard.is_pure || !guard.is_mask || !is_in_tile) out_.guards.push_back(guard);
      if (!slack || guard.depth == least) return;
      const Expr most =
          interval_of(slack->expr(), out_.variables_inside(guard.depth - 1), simplifier).highest;
      if (!most.defined()) return;
      slack = Linear::of(most);
      guard.condition = simplifier(as_comparison(*slack));
      if (is_const(guard.condition, 1)) return;
    }
  }

  const Nest& nest_;
  LoopNest& out_;
  ExprMap<Expr> starts_;
  ExprMap<Expr> extents_;
  Substitution values_;
  std::vector<Expr> within_range_;
  std::int64_t unrolled_steps_ = 1;
  std::int64_t tile_elements_ = 1;
};

}  // namespace

LoopNest::LoopNest(const Nest& nest, Region box) : region(std::move(box)), definition(nest) {
  Resolver(nest, *this).run();
}

std::vector<Axis> LoopNest::variables_inside(std::size_t depth) const {
  std::vector<Axis> variables;
  for (std::size_t i = depth; i < levels.size(); ++i) {
    for (const Let& let : levels[i].before)
      variables.emplace_back(let.variable, let.value, let.value + 1);
    variables.push_back(levels[i].range);
    for (const Let& let : levels[i].inside)
      variables.emplace_back(let.variable, make_index(0), let.extent);
  }
  return variables;
}

}  // namespace texc::lowering
