// A transposed convolution, or the gradient of a strided window, reads an input with zeros between
// its elements. Each result therefore meets only every so many taps:
//
//     Z[y] = sum(P[y - r] * W[r], axis=r, where=(y - r) % 2 == 0)
//
// With y = 2 * q + p and r = 2 * t + p, the condition always holds, and each *phase* p is a plain
// convolution of the elements that are there:
//
//     Z_phases[q, p] = sum(P_samples[q - t] * W_taps[t, p], axis=t)
//     Z[y] = Z_phases[y // 2, y % 2]

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/diagnostics.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/mask_conditions.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/safe_reads.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr std::int64_t longest_stride = 1 << 16;

/// The condition `(position + dilation * tap + offset) % stride == 0`, and the axes that solve it.
struct Window {
  Expr condition;
  Axis position;
  Axis tap;
  std::int64_t dilation;
  std::int64_t stride;
  Expr offset;

  Axis step;      ///< q
  Axis phase;     ///< p
  Axis tap_step;  ///< t

  Expr position_value() const { return step * stride - phase * dilation - offset; }
  Expr tap_value() const { return tap_step * stride + phase; }
  /// What the sliding reads depend on.
  Expr sample() const { return step + tap_step * dilation; }

  /// The step and the phase that give the position.
  std::vector<Expr> place() const {
    const Expr shifted = position + offset;
    if (dilation == -1) return {simplify(floordiv(shifted, stride)), simplify(shifted % stride)};
    std::int64_t inverse = 1;
    while ((inverse * dilation + 1) % stride != 0) ++inverse;
    const Expr own_phase = simplify(shifted * inverse % stride);
    return {simplify(floordiv(shifted + own_phase * dilation, stride)), own_phase};
  }
};

std::optional<Window> window_of(const Nest& nest, const Expr& condition) {
  const std::vector<Axis> axes = axes_used(nest, {condition});
  const auto is_plain = [](const Axis& axis) {
    return is_const(axis.lo(), 0) && has_fixed_range(axis);
  };
  if (!is_phase(condition) || axes.size() != 2 || !std::ranges::all_of(axes, is_plain) ||
      position(nest.axis_variables(), axes[0]) < 0 || position(nest.axis_variables(), axes[1]) >= 0)
    return std::nullopt;
  const Expr& index = condition->operands[0]->operands[0];
  const std::int64_t stride = condition->operands[0]->operands[1]->value;
  const std::int64_t dilation = Linear::of(index).coefficient_of(axes[1]);
  Expr offset = simplify(index - axes[0] - axes[1] * dilation);
  if (stride > longest_stride || std::abs(dilation) > longest_stride ||
      std::gcd(dilation, stride) != 1 || !is_size_formula(offset))
    return std::nullopt;

  // Whole strides move into the offset, so that the steps start at 0.
  const std::int64_t reach = dilation * (stride - 1);
  const Expr first = floordiv(offset + (std::min<std::int64_t>(reach, 0) + stride - 1), stride);
  offset = simplify(offset - first * stride);
  const Expr last = floordiv(axes[0].hi() - 1 + offset + std::max<std::int64_t>(reach, 0), stride);
  const std::string name = name_of(axes[0]);
  return Window{condition,
                axes[0],
                axes[1],
                dilation,
                stride,
                offset,
                new_axis(nest, name + "_step", maximum(last + 1, 0)),
                new_axis(nest, name + "_phase", make_index(stride)),
                new_axis(nest, name_of(axes[1]) + "_step",
                         maximum(floordiv(axes[1].hi() + (stride - 1), stride), 0))};
}

class Phases {
 public:
  explicit Phases(const Nest& nest) : nest_(nest) {
    for (const Expr& condition : conjuncts(nest.where)) {
      const std::optional<Window> window = window_of(nest, condition);
      if (!window || values_.contains(window->position) || values_.contains(window->tap)) continue;
      windows_.push_back(*window);
      values_[window->position] = window->position_value();
      values_[window->tap] = window->tap_value();
    }
  }

  std::string obstacle() const {
    if (!nest_.reduces() || windows_.empty())
      return "it is no reduction that skips all but every so many taps";
    if (nest_.keeps_order() || !std::ranges::all_of(nest_.reduce_axes, has_fixed_range))
      return "its steps must keep their order, or their range varies";
    for (const Expr& load : inner_loads()) {
      const auto is_understood = [&](const Expr& index) {
        return !is_affected(index) || sliding_in(index) != nullptr || tapping_in(index) != nullptr;
      };
      if (!std::ranges::all_of(load->operands, is_understood))
        return "it reads " + buffer_of(load)->name + " neither through the window nor by the tap";
    }
    return obstacle_to_sharing_work(nest_);
  }

  NestId apply(Plan& plan, NestId id, const std::string& name) const {
    Substitution copies;
    for (const Expr& load : inner_loads()) {
      if (is_affected(load)) copies[load] = copy_for(plan, id, load);
    }
    Nest phases = nest_;
    std::vector<Expr> conditions = conjuncts(nest_.where);
    std::vector<Expr> place = nest_.axis_variables();
    for (const Window& window : windows_) {
      const int d = position(phases.axis_variables(), window.position);
      phases.axes[d] = window.step;
      phases.axes.insert(phases.axes.begin() + d + 1, window.phase);
      place[d] = window.place()[0];
      place.insert(place.begin() + d + 1, window.place()[1]);
      *std::ranges::find_if(phases.reduce_axes, [&](const Axis& axis) {
        return axis.same_as(window.tap);
      }) = window.tap_step;
      // Some phases have a tap fewer.
      conditions[position(conditions, window.condition)] =
          is_const(simplify(window.tap.hi() % window.stride), 0) ? Expr(true)
                                                                 : window.tap < window.tap.hi();
      phases.condition = conjunction({phases.condition, simplify(window.position.hi() > 0)});
    }
    phases.where = conjunction(conditions);
    phases.values = phases.accumulators;
    phases.transform(
        Rewriter([&](const Expr& e) { return copies.contains(e) ? copies.at(e) : e; }));
    phases.transform([&](const Expr& e) { return simplify(substitute(e, values_)); });

    const NestId made = add_producer(plan, id, name, std::move(phases));
    replace_reduction(plan, id, loads_at(plan[made], place));
    // A stage that spreads the elements out is not worth storing for the few that are there.
    for (const Expr& load : inner_loads()) {
      const std::optional<NestId> source = plan.producer(buffer_of(load));
      if (source && copies.contains(load) && plan[*source].is<Map>() &&
          plan.readers(*source).size() == 1 && !collect(plan[*source].values, Op::Mod).empty() &&
          obstacle_to_sharing_work(plan[*source]).empty() &&
          obstacle_to_inlining(plan, *source).empty())
        compute_inline(plan, *source);
    }
    return made;
  }

 private:
  std::vector<Expr> inner_loads() const {
    std::vector<Expr> inner = nest_.operands;
    inner.push_back(nest_.where);
    return collect(inner, Op::Load);
  }

  bool is_affected(const Expr& e) const {
    return std::ranges::any_of(values_, [&](const auto& axis) { return uses(e, axis.first); });
  }

  /// In terms of the new axes.
  Expr solved(const Expr& index) const { return simplify(substitute(index, values_)); }

  /// The window whose sample is all that the index depends on, if there is one.
  const Window* sliding_in(const Expr& index) const {
    for (const Window& window : windows_) {
      const std::int64_t spacing = Linear::of(solved(index)).coefficient_of(window.step);
      if (spacing != 0 && is_size_formula(simplify(solved(index) - window.sample() * spacing)))
        return &window;
    }
    return nullptr;
  }

  const Window* tapping_in(const Expr& index) const {
    for (const Window& window : windows_) {
      if (is_size_formula(substitute(index, {{window.tap, make_index(0)}}))) return &window;
    }
    return nullptr;
  }

  /// The steps and the taps may reach a little further than the original's did, so each operand
  /// gets a copy with zeros there.
  Expr copy_for(Plan& plan, NestId id, const Expr& load) const {
    const BufferPtr source = buffer_of(load);
    const std::vector<Axis> whole = ranges_of(plan, source);
    std::vector<Axis> axes;
    std::vector<Expr> from;  // In the source, by `axes`.
    std::vector<Expr> at;    // In the copy, by the reader's axes.

    bool slides = false;
    Simplifier simplifier;
    for (std::size_t d = 0; d < whole.size(); ++d) {
      const Expr& index = load->operands[d];
      if (!is_affected(index)) {
        from.push_back(axes.emplace_back(whole[d]));
        at.push_back(index);
        continue;
      }
      if (const Window* window = sliding_in(index)) {
        const Interval range =
            interval_of(window->sample(), {window->step, window->tap_step}, simplifier);
        const Axis& sample = axes.emplace_back(
            new_axis(nest_, name_of(window->step), maximum(range.highest - range.lowest + 1, 0)));
        from.push_back(simplify(substitute(solved(index), {{window->step, sample + range.lowest},
                                                           {window->tap_step, make_index(0)}})));
        at.push_back(simplify(window->sample() - range.lowest));
        slides = true;
      } else {
        for (const Axis& axis : {tapping_in(index)->tap_step, tapping_in(index)->phase}) {
          axes.push_back(new_axis(nest_, name_of(axis), axis.hi()));
          at.push_back(axis);
        }
        from.push_back(substitute(
            solved(index), ir::bind({at.end() - 2, at.end()}, {axes.end() - 2, axes.end()})));
      }
    }
    const Expr copy = tabulate(plan, id, source->name + (slides ? "_samples" : "_taps"), axes,
                               make_load(source, from));
    return make_load(buffer_of(copy), at, load->value);
  }

  Nest nest_;
  std::vector<Window> windows_;
  Substitution values_;  ///< Of each position and tap.
};

}  // namespace

std::string obstacle_to_polyphase(const Nest& nest) { return Phases(nest).obstacle(); }

NestId polyphase(Plan& plan, NestId id, const NewName& name) {
  const Phases phases(plan[id]);
  if (const std::string obstacle = phases.obstacle(); !obstacle.empty())
    fail("cannot compute {} by phases: {}", plan[id].name, obstacle);
  return phases.apply(plan, id, new_stage_name(plan, name, plan[id].name + "_phases"));
}

namespace {

const Definition<polyphase> polyphase_directive({
    .name = "polyphase",
    .parameters = {"stage"},
    .new_names = {"name"},
    .example = "polyphase Z [as Z_phases]",
    .summary = "Makes a strided transposed window a plain one for each phase, in `stage_phases`.",
});

}  // namespace
}  // namespace texc::schedule
