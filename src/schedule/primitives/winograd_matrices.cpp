#include "schedule/primitives/winograd_matrices.h"

#include <algorithm>
#include <array>

#include "schedule/convolution.h"

namespace texc::schedule {

using namespace ir;

namespace {

using Row = WinogradMatrix::Row;

/// A fraction. Infinity is 1 / 0.
struct Point {
  std::int64_t top;
  std::int64_t bottom;
};

/// Infinity follows as many of these as are needed. Modulo 2 there are only three points: 0, 1 and
/// infinity. No more than two of these fall on each, so no denominator is a multiple of 4.
constexpr auto finite_points = std::to_array<Point>({{0, 1}, {1, 1}, {-1, 1}, {2, 1}, {-1, 2}});
static_assert(std::ssize(finite_points) == WinogradMatrices::most_results + 1);

/// The powers of a point up to `degree`, all times the denominator of the last.
Row powers(const Point& point, std::int64_t degree) {
  Row row(degree + 1, 1);
  for (std::int64_t i = 0; i <= degree; ++i) {
    for (std::int64_t k = 0; k < degree; ++k) row[i] *= k < i ? point.top : point.bottom;
  }
  return row;
}

/// `2 / number` modulo 2^32.
std::uint32_t twice_inverse(std::int64_t number) {
  const auto odd = static_cast<std::uint32_t>(number % 2 == 0 ? number / 2 : number);
  // Newton's method doubles the number of right bits in each step.
  std::uint32_t inverse = odd;
  while (inverse * odd != 1) inverse *= 2 - inverse * odd;
  return number % 2 == 0 ? inverse : 2 * inverse;
}

}  // namespace

Expr WinogradMatrix::start(const Expr& row) const {
  return is_banded ? floordiv(row, std::ssize(rows) - 1) : make_index(0);
}

bool WinogradMatrix::fits_int16(const ValueRange& values, std::size_t windows) const {
  if (windows == 0) return ValueRange::of(Int16).contains(values);
  return std::ranges::all_of(rows, [&](const Row& row) {
    ValueRange sum{0, 0};
    for (const std::int64_t coefficient : row) {
      const auto factor = static_cast<double>(coefficient);
      sum.lowest += std::min({factor * values.lowest, factor * values.highest, 0.0});
      sum.highest += std::max({factor * values.lowest, factor * values.highest, 0.0});
    }
    return fits_int16(sum, windows - 1);
  });
}

WinogradMatrices::WinogradMatrices(std::int64_t results) {
  std::vector<Point> points(finite_points.begin(), finite_points.begin() + results + 1);
  points.push_back({1, 0});
  totals.rows.resize(results);
  for (const Point& own : points) {
    // The polynomial that is zero at all other points, and its value at this one.
    Row polynomial{1};
    std::int64_t value = 1;
    for (const Point& other : points) {
      if (&other == &own) continue;
      polynomial.push_back(0);
      for (std::size_t i = polynomial.size(); i-- > 0;)
        polynomial[i] = (i > 0 ? polynomial[i - 1] * other.bottom : 0) - polynomial[i] * other.top;
      value *= own.top * other.bottom - own.bottom * other.top;
    }
    data.rows.push_back(polynomial);
    weights.rows.push_back(powers(own, Convolution::taps - 1));
    const Row shares = powers(own, results - 1);
    for (std::int64_t i = 0; i < results; ++i)
      totals.rows[i].push_back(static_cast<std::int32_t>(shares[i] * twice_inverse(value)));
  }
  // Each row has a zero at one end.
  for (std::vector<Row>* rows : {&data.rows, &totals.rows}) {
    for (Row& row : *rows) row.erase(&row == &rows->back() ? row.begin() : row.end() - 1);
  }
}

}  // namespace texc::schedule
