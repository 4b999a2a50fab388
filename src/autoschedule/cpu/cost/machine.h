#pragma once

#include <string_view>

#include "ir/target.h"

namespace texc::autoschedule {

/// A shuffle of fewer bytes than this costs as much.
inline constexpr int shuffled_bytes = 16;

/// How fast one core gets data from a level of memory.
struct Bandwidth {
  double bytes_per_cycle;
  /// What it loses at the start of a run of neighbouring lines, until it prefetches ahead.
  double run_cycles;
};

/// A family of CPUs, as the cost model sees it. `ir::Target` has the sizes of the registers and of
/// the private caches. Times are in cycles, and a vector is as wide as a register.
struct Machine {
  /// The names that LLVM has for its CPUs start with one of these words.
  std::string_view names;
  int vector_bytes;

  double arithmetic_ports;
  double load_ports;
  double issue_width;
  double latency;  ///< Of a multiply-add.
  /// How many instructions can wait for their operands, and so how far ahead it finds other work.
  double scheduler_entries;
  double shuffle;       ///< To rearrange a vector.
  double masked_load;   ///< Beyond a plain one.
  double masked_store;  ///< Likewise.

  double l1_way_bytes;  ///< Lines that are a multiple of this apart share a set.
  double l3_bytes;
  Bandwidth l2;
  Bandwidth l3;
  Bandwidth memory;
  double streams;  ///< How many runs it prefetches at once.
  double fork;     ///< To wake the other threads and to wait for them.
};

/// The target's family, or else the first with vectors as wide.
const Machine& machine_of(const ir::Target& target);

}  // namespace texc::autoschedule
