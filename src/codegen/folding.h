#pragma once

#include <functional>
#include <vector>

#include "runtime/code.h"
#include "schedule/lower/outline_layers.h"

namespace texc::codegen {

/// The part of a program that depends only on constants, and runs when the kernel is built.
class Folding {
 public:
  /// Takes those calls out of the program's entry. What the rest reads of their results joins its
  /// constants, and the constants that only they read leave.
  explicit Folding(schedule::Layers& program);

  /// In the order in which they run.
  const std::vector<ir::CallHost>& calls() const { return calls_; }

  /// Turns the values of the constants that the program had into those of the ones that it has now.
  /// Each array is dropped as soon as it is no longer needed.
  std::vector<Array> run(std::vector<Array> given,
                         const std::function<const runtime::Code&(std::size_t layer)>& code) const;

 private:
  std::vector<ir::BufferPtr> given_;
  std::vector<ir::BufferPtr> kept_;
  std::vector<ir::CallHost> calls_;
  std::size_t size_count_;
};

}  // namespace texc::codegen
