// Winograd's F(2, 3): two neighbouring results of a window of three taps take four multiplications
// rather than six. With data d0..d3 and weights g0..g2,
//
//     m0 = (d0 - d2) * g0                       m1 = (d1 + d2) * (g0 + g1 + g2) / 2
//     m3 = (d3 - d1) * g2                       m2 = (d2 - d1) * (g0 - g1 + g2) / 2
//     y0 = m0 + (m1 + m2)                       y1 = m3 + (m1 - m2)
//
// and the sums over channels are taken of the m. Along two axes, 16 stand for 36. Larger tiles
// would save more, but only here does each result depend on its own window alone, so that a large
// value cannot drown its neighbours in its rounding error.
//
// Within a window it still can: a result's error is relative to the window's largest datum times
// its largest weight, even where those two never meet in the plain sum. That is less accurate than
// the language promises by default, so the automatic schedule never takes this form.
//
// These sums would turn an infinity into NaN, and may overflow where the plain ones do not. So the
// magnitudes are checked in each call, and the plain form stands by.

#include <algorithm>
#include <functional>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/convolution.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr std::int64_t taps = Convolution::taps;
constexpr std::int64_t products = 4;
/// If the magnitudes of the data and of the weights each sum to less, no intermediate exceeds 1e38.
constexpr double largest_safe_sum = 1e17;

using Window = Convolution::Window;
using Element = std::function<Expr(const Substitution&)>;

/// The nest's axes that `e` uses, or all if it is undefined, in the order of their loops.
std::vector<Axis> axes_in(const Nest& nest, const std::vector<Axis>& axes, const Expr& e) {
  std::vector<Axis> used = axes;
  std::erase_if(used, [&](const Axis& axis) { return e.defined() && !uses(e, axis); });
  std::ranges::stable_sort(used, {}, [&](const Axis& axis) { return nest.loop_of(axis); });
  return used;
}

/// The axes in the order of the indices that use them, if `e` is a load.
std::vector<Axis> as_stored(std::vector<Axis> axes, const Expr& e) {
  if (e->op != Op::Load) return axes;
  std::ranges::stable_sort(axes, {}, [&](const Axis& axis) {
    return std::ranges::find_if(e->operands, [&](const Expr& index) { return uses(index, axis); });
  });
  return axes;
}

/// Import may have proved a load safe only where no axis is empty, even one that it does not use.
bool is_safe_alone(const Nest& nest, const Expr& factor, const std::vector<Window>& slid) {
  std::vector<Axis> axes = nest.all_axes();
  Simplifier simplifier;
  const auto has_steps = [&](const Axis& axis) { return simplifier.proves(axis.lo() < axis.hi()); };
  if (std::ranges::all_of(axes, has_steps)) return true;

  Substitution first_taps;
  for (const auto& [position, tap] : slid) {
    first_taps[tap] = make_index(0);
    *std::ranges::find_if(axes, [&, &p = position](const Axis& axis) { return axis.same_as(p); }) =
        Axis(position, position.lo(), position.hi() + (taps - 1));
  }
  const Expr alone = substitute(factor, first_taps);
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : axes) {
    if (uses(alone, axis)) scope.assume_range(axis, axis.lo(), axis.hi());
  }
  return std::ranges::all_of(collect({alone}, Op::Load), [&](const Expr& load) {
    for (std::size_t d = 0; d < load->operands.size(); ++d) {
      const Expr& index = load->operands[d];
      if (!simplifier.proves(index >= 0 && index < buffer_of(load)->shape[d])) return false;
    }
    return true;
  });
}

class Winograd {
 public:
  Winograd(Plan& plan, NestId id, Convolution convolution)
      : plan_(plan), id_(id), nest_(plan[id]), convolution_(std::move(convolution)) {
    for (const Window& window : convolution_.windows)
      picks_.push_back(axis(products, nest_.fresh_axis_name(name_of(window.position) + "_term")));
  }

  void run() {
    const Expr is_safe = add_check();
    const Expr plain = add_plain_form(is_safe);
    const Expr weights = add_weights();
    const Expr fast = results_from(add_products(add_data(), weights));
    nest_.values = Substituter(
        Substitution{{nest_.accumulators.front(), select(is_safe, fast, plain)}})(nest_.values);
    nest_.clear_reduction();
    std::erase_if(nest_.loops, [](const Loop& loop) { return loop.role == Role::Reduce; });
    plan_.redefined(id_);
  }

 private:
  Expr number(double value) const { return make_float(convolution_.data.dtype(), value); }
  Expr sign(const Expr& is_positive) const { return select(is_positive, number(1), number(-1)); }
  static Expr fma(const Expr& a, const Expr& b, const Expr& c) {
    return make(Op::Fma, a->type, {a, b, c});
  }

  /// `axes` without the taps, and with `extent` of its own for each window's position.
  std::vector<Axis> reshaped(const std::vector<Axis>& axes,
                             const std::function<Expr(const Expr&)>& extent) const {
    std::vector<Axis> kept;
    for (Axis axis : axes) {
      const auto is_tap = [&](const Window& window) { return window.tap.same_as(axis); };
      const auto is_slid = [&](const Window& window) { return window.position.same_as(axis); };
      if (std::ranges::any_of(convolution_.windows, is_slid))
        axis = Axis(axis, axis.lo(), simplify(extent(axis.hi())));
      if (std::ranges::none_of(convolution_.windows, is_tap)) kept.push_back(axis);
    }
    return kept;
  }

  /// In the new nests, a window's position counts pairs of results.
  std::vector<Axis> by_pairs(std::initializer_list<std::vector<Axis>> parts) const {
    std::vector<Axis> all;
    for (const std::vector<Axis>& part : parts) all.insert(all.end(), part.begin(), part.end());
    return reshaped(all, [](const Expr& extent) { return floordiv(extent + 1, 2); });
  }

  Expr add(const std::string& suffix, Nest nest) {
    return add_and_load(plan_, id_, nest_.name + suffix, std::move(nest));
  }

  static Nest map(std::vector<Axis> axes, const Expr& value) {
    Nest nest;
    nest.axes = std::move(axes);
    nest.values = {value};
    return nest;
  }

  Nest sum_nest(std::vector<Axis> axes, std::vector<Axis> over, const Expr& source) const {
    Nest nest;
    nest.axes = std::move(axes);
    nest.reduce_axes = std::move(over);
    nest.set_reduction(nest_.combiner, {source});
    nest.values = nest.accumulators;
    return nest;
  }

  /// All the axes that `e` uses, in the order of their loops.
  std::vector<Axis> domain_of(const Expr& e) const { return axes_in(nest_, nest_.all_axes(), e); }

  /// The data where each window starts at `starts`.
  Expr data_at(Substitution starts) const {
    for (const Window& window : convolution_.windows) starts[window.tap] = make_index(0);
    return simplify(substitute(convolution_.data, std::move(starts)));
  }

  Expr add_check() {
    const std::vector<Axis> reach = reshaped(
        domain_of(convolution_.data), [](const Expr& extent) { return extent + (taps - 1); });
    const Expr data = add("_data_size", sum_nest({}, reach, abs(data_at({}))));
    // As it was written, the weight has its taps in their own order.
    const std::vector<Expr>& factors = nest_.operands.front()->operands;
    const Expr& weight = factors[uses(factors[0], convolution_.windows.front().position) ? 1 : 0];
    const Expr weights =
        add("_weight_size", sum_nest({}, as_stored(domain_of(weight), weight), abs(weight)));
    Nest check = map({}, data < number(largest_safe_sum) && weights < number(largest_safe_sum));
    check.is_pinned = true;
    return add("_is_tame", std::move(check));
  }

  Expr add_plain_form(const Expr& is_safe) {
    Nest plain = sum_nest(axes_in(nest_, nest_.axes, {}), axes_in(nest_, nest_.reduce_axes, {}),
                          nest_.operands.front());
    plain.condition = !is_safe;
    plain.is_pinned = true;
    const Expr load = add("_plain", std::move(plain));
    return make_load(buffer_of(load), load->operands, Mark::Guarded);
  }

  /// Applies a transform along each window in turn. `along` gets the window's number, and a
  /// function from the value of that window's variable to what is inside.
  template <typename Along>
  Expr nested(const Element& innermost, Axis Window::* variable, Along along, std::size_t w = 0,
              const Substitution& chosen = {}) const {
    if (w == convolution_.windows.size()) return innermost(chosen);
    return along(w, [&](const Expr& value) {
      Substitution more = chosen;
      more[convolution_.windows[w].*variable] = value;
      return nested(innermost, variable, along, w + 1, more);
    });
  }

  Expr add_data() {
    const auto along = [&](std::size_t w, const std::function<Expr(const Expr&)>& at) {
      const Axis& position = convolution_.windows[w].position;
      const Axis& pick = picks_[w];
      // The last pair of an odd extent has no d3, and no use for m3.
      const Expr own = minimum(position * 2 + pick, position.hi() + 1);
      const bool is_even = provably_equal(position.hi() % 2, make_index(0));
      return fma(sign(pick == 1), at(position * 2 + 2 - floordiv(pick, 2)),
                 at(is_even ? position * 2 + pick : own));
    };
    const Expr value =
        nested([&](const Substitution& at) { return data_at(at); }, &Window::position, along);
    Expr data = add("_data", map(by_pairs({picks_, domain_of(convolution_.data)}), value));
    // All four terms are made of a row of windows while it is in the cache.
    std::vector<Loop>& loops = plan_[plan_.producer(buffer_of(data)).value()].loops;
    std::rotate(loops.begin(), loops.begin() + std::ssize(picks_),
                loops.begin() + position(data->operands, convolution_.windows.back().position));
    return data;
  }

  Expr add_weights() {
    const auto along = [&](std::size_t w, const std::function<Expr(const Expr&)>& at) {
      const Axis& pick = picks_[w];
      const Expr first = at(make_index(0));
      const Expr last = at(make_index(2));
      const Expr mean = fma(sign(pick == 1), at(make_index(1)), first + last) * number(0.5);
      return select(pick == 0, first, select(pick == 3, last, mean));
    };
    const Expr value =
        nested([&](const Substitution& at) { return substitute(convolution_.weight, at); },
               &Window::tap, along);
    return add("_weights",
               map(by_pairs({picks_, axes_in(nest_, nest_.reduce_axes, convolution_.weight),
                             axes_in(nest_, nest_.axes, convolution_.weight)}),
                   value));
  }

  Expr add_products(const Expr& data, const Expr& weights) {
    const std::vector<Axis> axes = by_pairs({picks_, axes_in(nest_, nest_.axes, {})});
    const std::vector<Axis> channels = by_pairs({axes_in(nest_, nest_.reduce_axes, {})});
    return add("_products", channels.empty() ? map(axes, data * weights)
                                             : sum_nest(axes, channels, data * weights));
  }

  Expr results_from(const Expr& totals) const {
    const auto along = [&](std::size_t w, const std::function<Expr(const Expr&)>& at) {
      const Expr second = convolution_.windows[w].position % 2;
      return at(second * 3) + fma(sign(second == 0), at(make_index(2)), at(make_index(1)));
    };
    const auto product = [&](const Substitution& picked) {
      Substitution place;
      for (std::size_t w = 0; w < picks_.size(); ++w) {
        const Axis& position = convolution_.windows[w].position;
        place[picks_[w]] = picked.at(position);
        place[position] = floordiv(position, 2);
      }
      return substitute(totals, std::move(place));
    };
    return nested(product, &Window::position, along);
  }

  Plan& plan_;
  NestId id_;
  Nest& nest_;
  Convolution convolution_;
  std::vector<Axis> picks_;  ///< For each window, which of the four products.
};

/// What `winograd` on this axis of a nest works on, or else in `obstacle` why it cannot.
std::optional<Convolution> convolution_along(const Nest& nest, std::size_t axis,
                                             std::string& obstacle) {
  const auto refuse = [&](const char* reason) {
    obstacle = reason;
    return std::nullopt;
  };
  if (!nest.is_sum() || nest.operands.size() != 1 || nest.operands.front()->op != Op::Mul ||
      !is_float(nest.operands.front().dtype())) {
    return refuse("it is not a sum of products of floats");
  }
  if (nest.is_in_step) return refuse("it is part of a recurrence");
  if (nest.is_pinned || nest.is_open() || !is_const(nest.where, 1) ||
      !std::ranges::all_of(nest.reduce_axes, has_fixed_range)) {
    return refuse("it has a condition, or ranges that depend on more than sizes");
  }
  const auto is_serial = [](const Loop& loop) {
    return loop.kind == LoopKind::Serial && loop.prefetches.empty();
  };
  if (!nest.relations.empty() || !std::ranges::all_of(nest.loops, is_serial))
    return refuse("its loops are already scheduled");

  Convolution found = Convolution::along(nest, nest.axes[axis], nest.operands.front()->operands);
  if (found.windows.empty()) return refuse("no window of three taps slides along that axis");
  if (!is_safe_alone(nest, found.data, found.windows) || !is_safe_alone(nest, found.weight, {}))
    return refuse("its reads may be out of range where one of its axes is empty");
  return found;
}

void winograd(Plan& plan, const LoopId& at) {
  const Nest& nest = plan[at.nest];
  const int axis = position(nest.axis_variables(), at.axis);
  std::string obstacle = "that loop is not one of its output axes";
  std::optional<Convolution> convolution;
  if (axis >= 0) convolution = convolution_along(nest, axis, obstacle);
  if (!convolution) fail("cannot apply winograd to {}: {}", plan.name_of(at), obstacle);
  Winograd(plan, at.nest, std::move(*convolution)).run();
}

const Definition<winograd> winograd_directive({
    .name = "winograd",
    .parameters = {"loop"},
    .example = "winograd Y.y",
    .summary = "Computes a window of three taps along this loop with fewer multiplications.",
});

}  // namespace

}  // namespace texc::schedule
