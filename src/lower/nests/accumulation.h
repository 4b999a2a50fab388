#pragma once

#include <memory>
#include <vector>

#include "ir/reduction.h"
#include "lower/nests/loop_nest.h"

namespace texc::lowering {

/// What a tile's accumulators hold while its reduce loops run.
///
/// Mostly that is the nest's own totals. A selection (schedule/selection.h) in vectors instead
/// holds the number of the winning step. That lets each lane keep a winner of its own, and stands
/// for whatever follows from the step, such as an index of twice the width.
struct Accumulation {
  std::vector<Expr> operands;
  std::shared_ptr<const ir::Combiner> of_steps;
  /// If set, each lane of a reduce loop accumulates on its own, and this combines them at the end.
  std::shared_ptr<const ir::Combiner> of_lanes;
  /// The nest's totals, in terms of the `earlier` operands of `of_steps`.
  std::vector<Expr> accumulators;

  Accumulation(const LoopNest& loops, bool is_on_gpu);
};

}  // namespace texc::lowering
