#include "schedule/convolution.h"

#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Each window multiplies the code of the transforms by three.
constexpr std::size_t max_windows = 3;

/// Adds the window that slides along `position`, if there is one. Taps that run backwards through
/// the data are counted from the other end. In `X[y + x + r]`, the taps serve only one window.
void find_window(const Nest& nest, const Axis& position, Convolution& found) {
  if (!uses(found.data, position) || uses(found.weight, position) || !is_const(position.lo(), 0))
    return;
  for (const Axis& tap : nest.reduce_axes) {
    const auto has_it = [&](const Convolution::Window& window) { return window.tap.same_as(tap); };
    if (!is_const(tap.lo(), 0) || !is_const(tap.hi(), Convolution::taps) ||
        std::ranges::any_of(found.windows, has_it))
      continue;
    for (const Expr& counted : {Expr(tap), Convolution::taps - 1 - tap}) {
      const Expr data = simplify(substitute(found.data, {{tap, counted}}));
      const Expr slid = substitute(data, {{position, position + tap}, {tap, make_index(0)}});
      if (!simplify(slid).same_as(data)) continue;
      found.windows.push_back({position, tap});
      found.data = data;
      found.weight = simplify(substitute(found.weight, {{tap, counted}}));
      return;
    }
  }
}

}  // namespace

Convolution Convolution::along(const Nest& nest, const Expr& first,
                               const std::vector<Expr>& factors) {
  const std::size_t slid = uses(factors[0], first) ? 0 : 1;
  Convolution found{{}, factors[slid], factors[1 - slid]};
  for (std::size_t d = position(nest.axis_variables(), first);
       d < nest.axes.size() && found.windows.size() < max_windows; ++d) {
    find_window(nest, nest.axes[d], found);
    if (found.windows.empty()) break;
  }
  return found;
}

}  // namespace texc::schedule
