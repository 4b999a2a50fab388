#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace texc::sim {

inline constexpr int kWarpSize = 32;

/// A set of a warp's threads, a bit each.
using Lanes = std::uint32_t;
inline constexpr Lanes kAllLanes = ~Lanes{0};

constexpr Lanes only(int lane) { return Lanes{1} << lane; }
constexpr bool has(Lanes lanes, int lane) { return (lanes & only(lane)) != 0; }
constexpr int first(Lanes lanes) { return std::countr_zero(lanes); }

/// The members of a set, for a range-based loop.
struct Each {
  Lanes rest;

  Each begin() const { return *this; }
  static Each end() { return {0}; }
  int operator*() const { return first(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const Each&) const = default;
};

template <class T>
using PerLane = std::array<T, kWarpSize>;

/// One register of a whole warp. A 64-bit register is two rows, with the low halves first, so a
/// narrower read needs no case of its own. A predicate is 0 or 1.
using Row = PerLane<std::uint32_t>;

template <class T>
T get(const Row* rows, int lane) {
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(rows[0][lane] | std::uint64_t{rows[1][lane]} << 32);
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(rows[0][lane]);
  } else {
    return static_cast<T>(rows[0][lane]);
  }
}

template <class T>
void put(Row* rows, int lane, T value) {
  if constexpr (sizeof(T) == 8) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    rows[0][lane] = static_cast<std::uint32_t>(bits);
    rows[1][lane] = static_cast<std::uint32_t>(bits >> 32);
  } else if constexpr (sizeof(T) == 4) {
    rows[0][lane] = std::bit_cast<std::uint32_t>(value);
  } else {
    rows[0][lane] = static_cast<std::uint32_t>(value);
  }
}

/// Copies some lanes of a register.
inline void assign(Row* to, const Row* from, int rows, Lanes lanes) {
  for (int row = 0; row < rows; ++row) {
    if (lanes == kAllLanes) {
      to[row] = from[row];
    } else {
      for (const int lane : Each{lanes}) to[row][lane] = from[row][lane];
    }
  }
}

}  // namespace texc::sim
