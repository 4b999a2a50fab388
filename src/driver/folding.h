#pragma once

// Constant folding for the CPU, on a module whose groups have been outlined. In the entry
//
//     pack(W, W_packed)                  # W is a constant
//     multiply(X, W_packed, Y)
//
// the first call moves to a `FoldingPlan`, which runs once. `W_packed` becomes a constant of the
// kernel, and `W` is dropped. For a GPU, see fold_graph.h.

#include <string>
#include <vector>

#include "driver/folding_plan.h"
#include "lower/loops/module.h"

namespace texc::driver {

/// The part of a program that depends only on constants, and runs when the kernel is built.
class Folding {
 public:
  /// Takes those calls out of the module's entry. What the rest reads of their results joins its
  /// constants, and the constants that only they read leave. A call that repeats another, as
  /// when two versions pack the same weights, shares that one's results.
  explicit Folding(lowering::Module& module);

  /// Whether it has taken the group that had this position in the entry.
  bool takes_group(std::size_t position) const { return is_taken_[position]; }

  /// The functions that those calls run, in rising order.
  std::vector<std::size_t> functions() const;

  /// `objects` has each of `functions`, compiled as a kernel of its own.
  FoldingPlan plan(std::vector<std::string> objects) const;

 private:
  std::vector<ir::BufferPtr> given_;
  std::vector<ir::BufferPtr> kept_;
  std::vector<ir::CallFunction> calls_;
  std::vector<bool> is_taken_;
  std::size_t size_count_;
};

}  // namespace texc::driver
