#include "schedule/quantised/word_table.h"

#include <algorithm>

#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "ir/walk.h"
#include "schedule/borders.h"
#include "schedule/guarded.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/quantised/factors.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// An index that adds a reduce axis to a pure one, such as `2 * y + r`. The table has one axis for
/// it, and not a copy of each element for each tap.
struct Window {
  Axis axis;
  Expr index;  ///< The value of `axis`, in terms of the nest's.
};

/// The terms of `index` that vary, if they make a window.
std::optional<Linear> window_in(const Nest& nest, const Expr& index) {
  Linear window = Linear::of(index);
  window.constant = 0;
  std::erase_if(window.terms, [](const Term& term) { return free_variables(term.atom).empty(); });
  const auto is_tap = [&](const Axis& axis) { return window.coefficient_of(axis) != 0; };
  const bool slides = std::ranges::any_of(nest.reduce_axes, is_tap) &&
                      uses_any(window.expr(), nest.axis_variables()) && !index->reads_memory;
  return slides ? std::optional(window) : std::nullopt;
}

/// Puts an axis of its own in place of each window of `value`, unless that leaves some of its axes
/// in use. A window along `packed` must take that in steps of one.
std::vector<Window> take_windows(const Nest& nest, const Expr& packed, bool may_slide,
                                 Expr& value) {
  std::vector<Window> windows;
  const std::vector<Axis> axes = axes_used(nest, {value});
  for (const Expr& load : collect({value}, Op::Load)) {
    for (const Expr& index : load->operands) {
      const std::optional<Linear> window = window_in(nest, index);
      if (!window || (uses(index, packed) && (!may_slide || !has_unit_stride(index, packed))))
        continue;
      Simplifier simplifier;
      const Interval range = interval_of(window->expr(), axes, simplifier);
      if (!range.bounded()) continue;
      const Axis place = new_axis(nest, name_of(free_variables(window->expr()).front()) + "_window",
                                  maximum(range.highest - range.lowest + 1, 0));
      const Expr replaced = rewrite(value, [&](const Expr& e) {
        const auto is_in_it = [sum = e->is_index ? Linear::of(e) : Linear()](const Term& term) {
          return sum.coefficient_of(term.atom) == term.coefficient;
        };
        if (!std::ranges::all_of(window->terms, is_in_it)) return e;
        return (Linear::of(e) - *window + Linear::of(place + range.lowest)).expr();
      });
      if (!uses(replaced, place) || uses_any(replaced, free_variables(window->expr()))) continue;
      value = replaced;
      windows.push_back({place, simplify(window->expr() - range.lowest)});
    }
  }
  return windows;
}

/// Those of constants have the pure axes last, along which vectors run. Any others follow the
/// largest tensor that they read.
void put_in_order(const Plan& plan, const Nest& nest, const Expr& value, std::vector<Axis>& axes) {
  const std::vector<Expr> loads = collect({value}, Op::Load);
  const bool is_constant = reads_only_constants(plan, value);
  std::ranges::stable_sort(axes, {}, [&](const Axis& axis) -> std::ptrdiff_t {
    if (is_constant) return position(nest.axis_variables(), axis);
    if (loads.empty()) return 0;
    const std::vector<Expr>& index = (*std::ranges::max_element(loads, {}, [](const Expr& load) {
                                       return free_variables(load).size();
                                     }))->operands;
    return index.rend() -
           std::find_if(index.rbegin(), index.rend(), [&](const Expr& e) { return uses(e, axis); });
  });
}

}  // namespace

WordTable::WordTable(Plan& plan, const LoopId& loop, const std::string& name, const Expr& value,
                     const Form& form)
    : number_(make_variable("number", Variable::Kind::Axis)) {
  const Nest& nest = plan[loop.nest];
  Expr element = value;
  const std::vector<Window> windows = take_windows(nest, loop.axis, form.may_slide, element);
  std::vector<Axis> axes = axes_used(nest, {element});
  const Axis& steps = *std::ranges::find_if(
      nest.reduce_axes, [&](const Axis& axis) { return axis.same_as(loop.axis); });
  Axis packed = steps;
  Substitution places;
  for (const auto& [axis, index] : windows) {
    axes.push_back(axis);
    places[axis] = substitute(index, {{steps, number_ * form.count}});
    if (uses(index, steps)) packed = axis;
  }
  slides_ = !packed.same_as(steps);
  if (!slides_ && !uses(element, steps)) axes.push_back(steps);
  put_in_order(plan, nest, element, axes);

  Axis& along = *std::ranges::find_if(axes, [&](const Axis& axis) { return axis.same_as(packed); });
  if (!slides_) {
    const int at_once = form.count * form.group;
    along = Axis(steps, steps.lo(),
                 simplify(floordiv(steps.hi() + (at_once - 1), at_once) * form.group));
    places[steps] = number_;
  }
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : axes) scope.assume_range(axis, axis.lo(), axis.hi());
  std::vector<Expr> parts;
  for (int part = 0; part < form.count; ++part) {
    const Expr step = simplifier(along * (slides_ ? 1 : form.count) + part);
    const Expr exists = simplifier(step < packed.hi());
    const Expr each = substitute(element, {{packed, step}});
    parts.push_back(simplifier(is_const(exists, 1) ? each : zero_unless(exists, each)));
  }
  load_ = substitute(tabulate(plan, loop.nest, name, axes, form.pack(std::move(parts))), places);
}

Expr WordTable::operator[](const Expr& number) const {
  return simplify(substitute(load_, {{number_, number}}));
}

}  // namespace texc::schedule
