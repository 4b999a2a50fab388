#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "ir/statement.h"
#include "lower/nests/infer_regions.h"

namespace texc::lowering {

/// `value` in the thread of this warp whose number differs from this one's by `bits`.
inline Expr other_thread(const Expr& value, const Expr& bits) {
  return ir::make(ir::Op::OtherThread, value->type, {value, bits});
}

/// The threads of one launch. Along each dimension there are as many as the longest loop that is
/// bound to it, in any nest of the launch.
class ThreadBlock {
 public:
  /// `nests` are a root and all the nests inside it. A block past the device's limits is refused.
  ThreadBlock(const LoopNests& loops, const std::vector<schedule::NestId>& nests);

  /// A launch of the root, with a block for each step of its block loops.
  ir::Launch launch(ir::Block body) const;

  const Axis& thread(ir::LoopKind kind) const { return threads_[dimension_of(kind)]; }
  /// Refuses a scan unless its bound loops from `first` on take all threads, in whole warps.
  void require_whole(const LoopNest& scan, std::size_t first) const;

  /// `body`, run by the thread for each step of a bound loop.
  ir::Block map_to_threads(const Axis& range, ir::LoopKind kind, ir::Block body) const;

  /// Holds in one of each set of threads that do the same work in `nest`, as it binds no loop to
  /// the dimensions in which they differ.
  Expr is_needed(const schedule::Nest& nest) const;
  /// Holds in the first of each set of threads that share a reduction of `nest`.
  Expr is_first(const schedule::Nest& nest) const;

  /// Repeats statements for each element of a tile of accumulators.
  using OverTile = std::function<ir::Block(ir::Block)>;
  /// Combines `totals`, which are registers, in the order of the threads that share the nest's
  /// reduction. The result is left with the first of them.
  ir::Block combine(const schedule::Nest& nest, const std::vector<Expr>& totals,
                    const OverTile& over_tile) const;

 private:
  std::int64_t size(std::size_t dimension) const { return threads_[dimension].hi()->value; }
  /// How many neighbours along x can exchange values without shared memory.
  std::int64_t shuffle_width() const;
  ir::Block through_shared_memory(const schedule::Nest& nest, const std::vector<Expr>& totals,
                                  std::size_t dimension, std::int64_t width,
                                  const OverTile& over_tile) const;

  std::string name_;
  std::array<Expr, 3> blocks_;
  std::vector<Axis> threads_;
  /// The names of the warp tiles, and of the nests in whose threads they run.
  std::set<std::string> run_by_warps_;
};

}  // namespace texc::lowering
