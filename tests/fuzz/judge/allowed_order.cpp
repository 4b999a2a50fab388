#include "fuzz/judge/allowed_order.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace texc::fuzz {

std::vector<Tuple> allowed_order(DType dtype, std::span<const Allowed> row, bool is_descending) {
  const auto is_less = [&](const Allowed& a, const Allowed& b) {
    if (dtype == UInt64)
      return static_cast<std::uint64_t>(a.bits) < static_cast<std::uint64_t>(b.bits);
    if (!is_float(dtype)) return a.bits < b.bits;
    return a.real.low < b.real.low || (!std::isnan(a.real.low) && std::isnan(b.real.low));
  };
  std::vector<Tuple> unknown(row.size(), Tuple(2, Allowed::anything()));
  if (std::ranges::any_of(row, &Allowed::is_anything)) return unknown;

  std::vector<std::int64_t> positions(row.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, [&](std::int64_t a, std::int64_t b) {
    return is_descending ? is_less(row[b], row[a]) : is_less(row[a], row[b]);
  });
  std::vector<Tuple> places;
  for (const std::int64_t position : positions) {
    const Bounds own = row[position].real;
    const Bounds before = places.empty() ? own : places.back()[0].real;
    const bool may_swap = (own.low < own.high || before.low < before.high) &&
                          own.low <= before.high && before.low <= own.high;
    if (!places.empty() && may_swap) return unknown;
    places.push_back({{row[position].bits, own}, {position}});
  }
  return places;
}

}  // namespace texc::fuzz
