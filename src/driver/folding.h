#pragma once

#include <string>
#include <vector>

#include "driver/folding_plan.h"
#include "lower/loops/outline_layers.h"

namespace texc::driver {

/// The part of a program that depends only on constants, and runs when the kernel is built.
class Folding {
 public:
  /// Takes those calls out of the program's entry. What the rest reads of their results joins its
  /// constants, and the constants that only they read leave.
  explicit Folding(lowering::Layers& program);

  /// The layers that those calls run, in rising order.
  std::vector<std::size_t> layers() const;

  /// `objects` has each of `layers`, compiled as a kernel of its own.
  FoldingPlan plan(std::vector<std::string> objects) const;

 private:
  std::vector<ir::BufferPtr> given_;
  std::vector<ir::BufferPtr> kept_;
  std::vector<ir::CallFunction> calls_;
  std::size_t size_count_;
};

}  // namespace texc::driver
