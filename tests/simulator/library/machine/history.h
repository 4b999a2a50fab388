#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "machine/ordering.h"

namespace texc::sim {

/// The latest accesses to a few bytes. Two of each kind are enough to find a race: where there are
/// more, a thread that is ordered after two far apart is nearly always ordered after all.
struct Cell {
  std::array<Stamp, 2> writes;
  std::array<Stamp, 2> reads;
};

/// The cells of a stretch of memory. A page has none until it is touched, and then one for each
/// piece as large as the smallest access to it so far.
class History {
 public:
  History(std::uint64_t base, std::uint64_t bytes)
      : origin_(base - base % kPageBytes), pages_((base % kPageBytes + bytes) / kPageBytes + 1) {}

  /// The cells of an aligned access. New ones are taken from `budget`, and there are none for a new
  /// page once that is spent.
  std::span<Cell> cells(std::uint64_t address, int bytes, std::int64_t& budget) {
    Page& page = pages_[(address - origin_) / kPageBytes];
    if (bytes >> page.shift == 0 && !refine(page, bytes, budget)) return {};
    return {&page.cells[address % kPageBytes >> page.shift],
            static_cast<std::size_t>(bytes >> page.shift)};
  }

 private:
  static constexpr int kPageShift = 12;
  static constexpr std::uint64_t kPageBytes = 1 << kPageShift;

  struct Page {
    int shift = kPageShift;  ///< The logarithm of the bytes that a cell covers.
    std::vector<Cell> cells;
  };

  static bool refine(Page& page, int bytes, std::int64_t& budget);

  std::uint64_t origin_;
  std::vector<Page> pages_;
};

}  // namespace texc::sim
