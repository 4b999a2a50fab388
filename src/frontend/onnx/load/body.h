#pragma once

// The body of a loop or a choice is loaded once, as if it ran once, and is then lifted to all the
// times that it runs (ir/lift.h).

#include <functional>
#include <optional>

#include "frontend/onnx/load/loaders.h"
#include "ir/lift.h"

namespace texc::onnx_io {

/// The stages that a function makes.
class Body {
 public:
  explicit Body(const std::function<Tensors()>& make);

  const Tensors& results() const { return results_; }

  /// Whether it computes a size from any of `inputs`, so that each step could have shapes of its
  /// own.
  bool takes_size_from(const Tensors& inputs) const;

  /// The body for `steps`, which may be none. What it requires of the sizes then need not hold.
  ir::Lifter lifter(const Expr& steps) const;
  /// Lifts what reads a tensor that `lifter` has bound, and with `all` whatever is not constant.
  void lift(ir::Lifter& lifter, bool all) const;

 private:
  ir::OperatorCallPtr call_;
  Tensors results_;
  std::vector<ir::StagePtr> stages_;  ///< Producers first.
};

/// What a loop gives.
struct Iteration {
  Tensors last;     ///< The carried values after the last step.
  Tensors stacked;  ///< The other results of each step, along a new first dimension.
};

/// Takes the number of the step as a scalar, and the carried values. Gives those for the next step,
/// and then its other results.
using Step = std::function<Tensors(const Tensor& number, const Tensors& carried)>;

/// A loop as a recurrence. Nothing, if the shapes change from step to step.
std::optional<Iteration> iterate(const OnnxNode& node, const Expr& steps, const Tensors& initial,
                                 const Step& step);

/// The slice of `x` at a position along a dimension, without that dimension.
Tensor slice_at(const OnnxNode& node, const Tensor& x, int d, const Expr& position);

}  // namespace texc::onnx_io
