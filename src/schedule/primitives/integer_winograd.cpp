// Winograd's F(m, 3) for integers, which is exact. Along a window of three taps, m neighbouring
// results take m + 2 multiplications rather than 3 * m. With m = 4,
//
//     Y[y] = sum(X[c, y + r] * W[c, r], axis=(c, r))
//
// becomes, with small matrices of integers A, B and G,
//
//     Y_data[p, t, c]  = sum(B[p, i] * X[c, 4 * t + i], axis=i: 0..6)
//     Y_weights[p, c]  = sum(G[p, r] * W[c, r], axis=r)
//     Y_products[p, t] = sum(Y_data[p, t, c] * Y_weights[p, c], axis=c)
//     Y_totals[t, j]   = sum(A[j, p] * Y_products[p, t], axis=p: 0..6)
//     Y[y]             = Y_totals[y // 4, y % 4] >> 1
//
// The weights are a polynomial, which G evaluates at m + 2 points. B and A interpolate, and A holds
// the divisions that this needs. Sums in `int32` wrap, so it divides by an odd number when it
// multiplies by that number's inverse modulo 2^32. Two has no inverse: each window leaves the
// results doubled, and so costs one bit of their range.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/convolution.h"
#include "schedule/guarded.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/primitives/winograd_matrices.h"
#include "schedule/quantised/dot_operands.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr std::int64_t taps = Convolution::taps;

/// The tiles of all windows and of all images are counted along one axis, so that a block of any
/// number of them is a plain matrix product.
class IntegerWinograd {
 public:
  IntegerWinograd(Plan& plan, NestId id, Convolution convolution, std::int64_t results)
      : plan_(plan),
        id_(id),
        nest_(plan[id]),
        convolution_(std::move(convolution)),
        results_(results),
        matrices_(results) {
    for (const auto& [position, tap] : convolution_.windows) {
      const auto own = [&, name = name_of(position)](const char* suffix, const Expr& extent) {
        return new_axis(nest_, name + suffix, extent);
      };
      windows_.push_back(
          {position, tap, own("_window", tiles_along(position) * results + (taps - 1)),
           own("_column", make_index(results + taps - 1)),
           own("_term", make_index(results + taps - 1)), own("_in", make_index(results))});
    }
    for (const Axis& axis : nest_.axes) {
      if (uses(convolution_.data, axis) && !uses(convolution_.weight, axis) &&
          is_const(axis.lo(), 0))
        tiled_.push_back(axis);
    }
    Expr count = make_index(1);
    for (const Axis& axis : tiled_)
      count = count * (window_along(axis) ? tiles_along(axis) : axis.hi());
    tile_ = new_axis(nest_, "tile", count);
  }

  NestId run() {
    const std::vector<Expr> read = plan_.loads(id_);
    const Expr data = add_data(add_levels());
    const Expr products = add_products(data, add_weights());
    const Expr total = element_of(add_totals(products)) >> std::ssize(windows_);
    replace_reduction(plan_, id_, {cast(total, nest_.accumulators.front().dtype())});
    remove_unread_maps(plan_, read);
    return plan_.producer(buffer_of(products)).value();
  }

 private:
  struct Window {
    Axis position;
    Axis tap;
    Axis place;   ///< Runs over all the data that the tiles reach.
    Axis column;  ///< Runs over the data of one tile,
    Axis term;    ///< its products,
    Axis result;  ///< and its results.
  };

  Expr tiles_along(const Axis& position) const {
    return floordiv(position.hi() + (results_ - 1), results_);
  }

  const Window* window_along(const Axis& axis) const {
    const auto found = std::ranges::find_if(
        windows_, [&](const Window& window) { return window.position.same_as(axis); });
    return found == windows_.end() ? nullptr : &*found;
  }

  /// The axes that `e` uses: the terms, and then the nest's, with the new ones where the positions
  /// stand.
  std::vector<Axis> axes_for(const Expr& e, const std::vector<Axis>& own) const {
    std::vector<Axis> axes;
    axes.reserve(windows_.size());
    for (const Window& window : windows_) axes.push_back(window.term);
    for (const Axis& axis : own) {
      const Window* window = window_along(axis);
      if (window == &windows_.front()) axes.push_back(tile_);
      if (window == nullptr) axes.push_back(axis);
      if (window != nullptr)
        axes.insert(axes.end(), {window->place, window->column, window->result});
    }
    std::erase_if(axes, [&](const Axis& axis) { return !uses(e, axis); });
    return axes;
  }

  Expr add(const std::string& suffix, Nest nest) {
    return add_and_load(plan_, id_, nest_.name + suffix, std::move(nest));
  }

  Expr add_map(const std::string& suffix, const Expr& value) {
    Nest nest;
    nest.axes = axes_for(value, nest_.all_axes());
    nest.values = {value};
    return add(suffix, std::move(nest));
  }

  /// Adds a table of the matrix. Returns a function that multiplies a row of it by a tensor, along
  /// one of that tensor's variables.
  auto add_matrix(const std::string& suffix, const WinogradMatrix& matrix, DType dtype) {
    const std::int64_t width = std::ssize(matrix.rows.front());
    const Axis row = axis(std::ssize(matrix.rows), "row");
    const Axis column = axis(width, "column");
    Expr entry = make_const(dtype, 0);
    for (std::int64_t i = 0; i < std::ssize(matrix.rows) * width; ++i)
      entry = select(row * width + column == i,
                     make_const(dtype, matrix.rows[i / width][i % width]), entry);
    const BufferPtr table =
        buffer_of(tabulate(plan_, id_, nest_.name + suffix, {row, column}, entry));
    return [=](const Expr& number, const Expr& tensor, const Expr& along) {
      Expr sum;
      for (std::int64_t k = 0; k < width; ++k) {
        const Expr term = make_load(table, {number, make_index(k)}) *
                          substitute(tensor, {{along, matrix.start(number) + k}});
        sum = k == 0 ? term : sum + term;
      }
      return sum;
    };
  }

  /// The data, padded to whole tiles. Its reads are in range only where the plain sum has them.
  Expr add_levels() {
    std::vector<Expr> is_read;
    for (const Axis& axis : nest_.all_axes()) is_read.push_back(axis.lo() < axis.hi());
    Substitution places;
    for (const Window& window : windows_) {
      places.insert({{window.position, window.place}, {window.tap, make_index(0)}});
      is_read.push_back(window.place < window.position.hi() + (taps - 1));
    }
    const Expr level = cast(substitute(convolution_.data, places), Int16);
    return add_map("_levels", simplify(zero_unless(conjunction(is_read), level)));
  }

  /// A pass for each window, which then shares the sums of the one before.
  Expr add_data(const Expr& levels) {
    Substitution places;
    Expr rest = tile_;
    for (const Axis& axis : std::views::reverse(tiled_)) {
      const Window* window = window_along(axis);
      const Expr count = simplify(window != nullptr ? tiles_along(axis) : axis.hi());
      const Expr own =
          &axis == &tiled_.front() ? rest : make(Op::Mod, Int64, {rest, count}, Mark::Natural);
      rest = make(Op::FloorDiv, Int64, {rest, count}, Mark::Natural);
      if (window == nullptr) places[axis] = own;
      if (window != nullptr) places[window->place] = own * results_ + window->column;
    }
    Expr data = substitute(levels, places);
    const auto times = add_matrix("_data_matrix", matrices_.data, Int16);
    for (const Window& window : windows_)
      data = add_map(pass_name("_data", window), times(window.term, data, window.column));
    return data;
  }

  Expr add_weights() {
    const auto times = add_matrix("_weights_matrix", matrices_.weights, Int16);
    Expr weights = cast(convolution_.weight, Int16);
    for (const Window& window : windows_) weights = times(window.term, weights, window.tap);
    return tabulate(plan_, id_, nest_.name + "_weights", axes_for(weights, nest_.all_axes()),
                    weights);
  }

  Expr add_products(const Expr& data, const Expr& weights) {
    const Expr product = cast(data, Int32) * cast(weights, Int32);
    Nest nest;
    nest.axes = axes_for(product, nest_.axes);
    nest.reduce_axes = nest_.reduce_axes;
    for (const Window& window : windows_)
      std::erase_if(nest.reduce_axes, [&](const Axis& axis) { return window.tap.same_as(axis); });
    if (nest.reduce_axes.empty()) return add_map("_products", product);
    nest.values = {restart_as_sum(nest, Int32)};
    nest.operands = {product};
    return add("_products", std::move(nest));
  }

  Expr add_totals(Expr totals) {
    const auto times = add_matrix("_totals_matrix", matrices_.totals, Int32);
    for (const Window& window : windows_)
      totals = add_map(pass_name("_totals", window), times(window.result, totals, window.term));
    return totals;
  }

  std::string pass_name(const std::string& last, const Window& window) const {
    return &window == &windows_.back() ? last : last + "_" + name_of(window.position);
  }

  /// The total of the tiles that belongs at the nest's own axes.
  Expr element_of(const Expr& totals) const {
    Substitution places;
    Expr tile = make_index(0);
    for (const Axis& axis : tiled_) {
      const Window* window = window_along(axis);
      if (window != nullptr) places[window->result] = axis % results_;
      tile = window != nullptr ? tile * tiles_along(axis) + floordiv(axis, results_)
                               : tile * axis.hi() + axis;
    }
    places[tile_] = simplify(tile);
    return substitute(totals, places);
  }

  Plan& plan_;
  NestId id_;
  Nest& nest_;
  Convolution convolution_;
  std::int64_t results_;
  WinogradMatrices matrices_;
  std::vector<Window> windows_;
  std::vector<Axis> tiled_;  ///< The nest's axes that only the data follows.
  Axis tile_ = axis(0, "tile");
};

}  // namespace

std::string obstacle_to_integer_winograd(const Plan& plan, const LoopId& loop,
                                         std::int64_t results) {
  const Nest& nest = plan[loop.nest];
  if (results < 2 || results > WinogradMatrices::most_results)
    return fmt::format("it takes from 2 to {} results at a time", WinogradMatrices::most_results);
  if (position(nest.axis_variables(), loop.axis) < 0)
    return "that loop is not one of its output axes";
  if (std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty()) return obstacle;
  const std::vector<Expr> factors = factors_of(plan, nest).integers;
  if (factors.size() != 2 || !is_integer(nest.operands.front().dtype()))
    return "it must sum products of two narrow integers, from 0 and with no condition";
  const auto [windows, data, weight] = Convolution::along(nest, loop.axis, factors);
  if (windows.empty()) return "no window of three taps slides along that axis";
  const WinogradMatrices matrices(results);
  if (!matrices.data.fits_int16(value_range(plan, data), windows.size()) ||
      !matrices.weights.fits_int16(value_range(plan, weight), windows.size()))
    return "its factors are too wide for int16 to hold their transforms";
  if (!sum_fits_int32(plan, factors, std::ldexp(terms_of(nest), static_cast<int>(windows.size()))))
    return "its sum may not fit in int32 with a bit to spare for each window";
  return "";
}

NestId integer_winograd(Plan& plan, const LoopId& loop, std::int64_t results) {
  if (const std::string obstacle = obstacle_to_integer_winograd(plan, loop, results);
      !obstacle.empty())
    fail("cannot apply integer_winograd to {}: {}", plan.name_of(loop), obstacle);
  const Nest& nest = plan[loop.nest];
  return IntegerWinograd(plan, loop.nest,
                         Convolution::along(nest, loop.axis, factors_of(plan, nest).integers),
                         results)
      .run();
}

namespace {

const Definition<integer_winograd> integer_winograd_directive({
    .name = "integer_winograd",
    .parameters = {"loop", "results"},
    .example = "integer_winograd Y.y 4",
    .summary = "Computes a window of three taps over integers with fewer multiplications, exactly.",
});

}  // namespace
}  // namespace texc::schedule
