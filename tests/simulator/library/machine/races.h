#pragma once

// The rules for two accesses to the same bytes.

#include <array>
#include <cstdint>

#include "machine/history.h"
#include "machine/ordering.h"
#include "machine/releases.h"

namespace texc::sim {

/// A new access, to be compared with those that a cell holds.
class Newcomer {
 public:
  /// Accesses from before the time `since` were to other memory: an earlier block's shared memory.
  Newcomer(const Ordering& ordering, const ReleaseGraph& releases, Stamp stamp, std::uint64_t since)
      : ordering_(ordering), releases_(releases), stamp_(stamp), since_(since) {}

  bool exists(Stamp other) const { return other.time() >= since_; }

  /// Given that one of the two writes. A plain read beside compare-and-swaps is no race, as it is
  /// the first guess of their loop.
  bool races_with(Stamp other) const {
    return !follows(other) && !(other.strong() && stamp_.strong()) && !is_guess(other, stamp_) &&
           !is_guess(stamp_, other);
  }

  /// Takes the place of an access that it follows, or of one that is nearer to the first than it
  /// is. A strong access cannot stand in for a plain first one, which races with more.
  void join(std::array<Stamp, 2>& kept) const {
    if (!exists(kept[0]) || (follows(kept[0]) && (kept[0].strong() || !stamp_.strong()))) {
      kept[0] = stamp_;
    } else if (follows(kept[1]) ||
               (kept[1].warp() == kept[0].warp() && stamp_.warp() != kept[0].warp())) {
      kept[1] = stamp_;
    }
  }

 private:
  static bool is_guess(Stamp read, Stamp swap) {
    return read.access() == Access::Read && swap.access() == Access::CompareAndSwap;
  }

  bool follows(Stamp other) const {
    if (!exists(other) || ordering_.precedes(other, stamp_.thread())) return true;
    // The search of releases is slow, and two accesses that cannot race do without it.
    const bool conflict =
        (writes(other.access()) || writes(stamp_.access())) && !(other.strong() && stamp_.strong());
    return conflict && releases_.precedes(other, stamp_.thread());
  }

  const Ordering& ordering_;
  const ReleaseGraph& releases_;
  Stamp stamp_;
  std::uint64_t since_;
};

/// Whether a plain read of shared memory would find no fault in the cell, and leave it as it is:
/// the writes came before the last barrier, and two warps have read since. Most reads of a tile do.
inline bool is_widely_read(const Cell& cell, const Ordering& ordering) {
  const std::uint64_t barrier = ordering.last_barrier();
  return cell.reads[0].time() >= barrier && cell.reads[1].time() >= barrier &&
         cell.reads[0].warp() != cell.reads[1].warp() && cell.writes[0].time() < barrier &&
         cell.writes[1].time() < barrier;
}

}  // namespace texc::sim
