#pragma once

// What the two passes that keep long sums accurate have in common.

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

/// Up to this many floats are added up in a row. Their sum is off by at most a few parts in
/// 100,000.
inline constexpr double longest_plain_sum = 4096;

/// A store, and the loops around it from the outermost in.
struct StoreInLoops {
  struct Loop {
    ir::Statement* statement;
    /// An upper bound on its steps: a constant if possible, else in terms of sizes, else undefined.
    Expr most_steps;

    ir::For* operator->() const { return statement->as<ir::For>(); }
    /// `most_steps` as a number, which is infinite if that is not a constant.
    double length() const;
  };

  ir::Store* store = nullptr;
  std::vector<Loop> loops;
};

/// The first store in `statement` for which `wanted` holds, if there is one. `outer` has the ranges
/// of the loops around the statement.
StoreInLoops find_store(ir::Statement& statement, std::vector<Axis> outer,
                        const std::function<bool(const ir::Store&)>& wanted);

/// Whether the block computes a stage of its own, and so must not be copied.
bool allocates(const ir::Block& block);

/// Cuts a serial loop into blocks.
class LoopBlocks {
 public:
  LoopBlocks(const ir::For& loop, std::int64_t length);

  const Expr& number() const { return number_; }  ///< Of the block, from 0.
  const Expr& begin() const { return begin_; }    ///< The block's own range of steps.
  const Expr& end() const { return end_; }

  /// The loop over the blocks, with `before` and `after` around each one's steps of `loop`.
  ir::Statement wrap(ir::Block before, ir::For loop, ir::Block after) const;

 private:
  Expr number_;
  Expr count_;
  Expr begin_;
  Expr end_;
  ir::Block names_;
};

}  // namespace texc::lowering
