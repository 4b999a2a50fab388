#pragma once

// The matrices of F(m, 3) over the integers modulo 2^32, as integer_winograd.cpp describes them.

#include <cstdint>
#include <vector>

#include "schedule/quantised/value_range.h"

namespace texc::schedule {

/// A *banded* matrix leaves out a zero at the end of each row, but at the start of the last.
struct WinogradMatrix {
  using Row = std::vector<std::int64_t>;

  std::vector<Row> rows;
  bool is_banded = true;

  /// The column of the first coefficient of a row.
  Expr start(const Expr& row) const;
  /// Whether `int16` holds what the matrix makes of such values along so many windows.
  bool fits_int16(const ValueRange& values, std::size_t windows) const;
};

struct WinogradMatrices {
  /// The greatest m.
  static constexpr std::int64_t most_results = 4;

  explicit WinogradMatrices(std::int64_t results);

  WinogradMatrix data;                                     ///< B
  WinogradMatrix weights{.rows = {}, .is_banded = false};  ///< G
  WinogradMatrix totals;                                   ///< A
};

}  // namespace texc::schedule
