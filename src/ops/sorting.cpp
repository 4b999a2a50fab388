#include "ops/sorting.h"

#include <bit>

#include "base/size_limits.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "ops/library.h"
#include "ops/types.h"
#include "texc/recurrence.h"

namespace texc::ops {
namespace {

Operator whole_sort(const char* name, const char* summary, std::size_t result) {
  return {
      name,
      summary,
      {"x"},
      {{"axis", Kind::Integer, -1}, {"descending", Kind::Flag, false}},
      [result](const Call& call) {
        const Tensor& x = call.input(0);
        const int d = dimension(call.integer("axis"), x.rank());
        std::array names{call.name("values"), call.name("positions")};
        names[result] = call.name();
        return Tensors{sorted_along(x, d, x.shape()[d], call.flag("descending"), names)[result]};
      }};
}

Tensors topk(const Call& call) {
  const Tensor& x = call.input(0);
  return sorted_along(x, dimension(call.integer("axis"), x.rank()), call.size("k"),
                      call.flag("largest"), {call.name(0), call.name(1)});
}

constexpr int max_size_bits = std::bit_width(static_cast<std::uint64_t>(max_size));

/// How many bits a size has, as a search over the powers of two from 2^low to 2^high.
Expr bit_width(const Expr& size, int low = 0, int high = max_size_bits) {
  if (low == high) return ir::make_index(low);
  const int middle = (low + high) / 2;
  return select(size < (std::int64_t{1} << middle), bit_width(size, low, middle),
                bit_width(size, middle + 1, high));
}

/// A binary search finds one bit of each place in each step, from the highest.
Tensors searchsorted(const Call& call) {
  const Tensor& sorted = call.input(0);
  const Tensor& x = call.input(1);
  expect_ordered(sorted);
  expect_ordered(x);
  expect_rank_at_least(sorted, 1);
  const int d = dimension(call.integer("axis"), sorted.rank());
  if (sorted.rank() > 1) expect_rank(x, sorted.rank());
  for (int other = 0; other < sorted.rank(); ++other) {
    if (other != d) require_same_extent(call, sorted, other, x, other);
  }
  const auto is_less = [](const Expr& a, const Expr& b) {
    return a < b || (!isnan(a) && isnan(b));
  };

  const Expr& length = sorted.shape()[d];
  const Expr steps = ir::simplify(maximum(bit_width(length), 1));
  const auto step = [&](const Tensor& so_far, const Indices& at) {
    const Indices element = part_of(at, 1);
    const Expr before = select(at[0] > 0, so_far(with(at, 0, at[0] - 1)), 0);
    const Expr further = before + (ir::make_index(1) << (steps - 1 - at[0]));
    const Expr last = clamp(further - 1, 0, length - 1);
    const Expr met = sorted(sorted.rank() > 1 ? with(element, d, last) : Indices{last});
    const Expr lies_beyond =
        call.flag("right") ? !is_less(x(element), met) : is_less(met, x(element));
    return select(length > 0 && (lies_beyond & (further <= length)), further, before);
  };
  const Tensor places = recurrence(joined({steps}, x.shape()), Int64, step, call.name("search"));
  return {tabulate(x.shape(), call.name(),
                   [&](const Indices& at) { return places(joined({steps - 1}, at)); })};
}

}  // namespace

Tensors sorted_along(const Tensor& x, int d, const Expr& count, bool is_descending,
                     const std::array<std::string, 2>& names) {
  expect_ordered(x);
  const DType narrow = is_float(x.dtype()) ? Float32 : Int32;
  const DType dtype = size_of(x.dtype()) < 4 ? narrow : x.dtype();
  const bool is_last = d == x.rank() - 1;
  if (is_last && dtype == x.dtype())
    return ir::order(x, count, is_descending, {names[0], names[1]});

  const int last = x.rank() - 1;
  const Tensor rows =
      tabulate(moved(x.shape(), d, last), names[0] + "_rows",
               [&](const Indices& at) { return cast(x(moved(at, last, d)), dtype); });
  Tensors results =
      ir::order(rows, count, is_descending, {names[0] + "_sorted", names[1] + "_sorted"});
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = tabulate(with(x.shape(), d, count), names[i], [&](const Indices& at) {
      return cast(results[i](moved(at, d, last)), i == 0 ? x.dtype() : Int64);
    });
  }
  return results;
}

std::vector<Operator> sorting_operators() {
  return {
      whole_sort("sort", "The elements in order. NaN is the greatest, and ties keep their order.",
                 0),
      whole_sort("argsort", "The positions from which sort takes its elements.", 1),
      {"topk",
       "The k greatest elements, or least, and their positions: best first, and earliest in a tie.",
       {"x"},
       {{"k", Kind::Size}, {"axis", Kind::Integer, -1}, {"largest", Kind::Flag, true}},
       topk},
      {"searchsorted",
       "How many of sorted are less than each element of x; with right, how many are not greater.",
       {"sorted", "x"},
       {{"axis", Kind::Integer, -1}, {"right", Kind::Flag, false}},
       searchsorted},
  };
}

}  // namespace texc::ops
