#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "texc/kernel.h"

namespace texc {

/// What `tune` has found so far, or in the end.
struct Tuning {
  /// The fastest, which is the automatic one unless another was measured to be faster.
  Schedule schedule;
  double ms = 0;            ///< A call's time under it.
  double automatic_ms = 0;  ///< Under the automatic schedule, timed in turns with it.
  /// Its departures from the automatic schedule, such as "the tile of C: number 3 of 41 by price".
  std::vector<std::string> changes;
  int candidates = 0;  ///< How many schedules were timed.
  int drawn = 0;       ///< How many of those were drawn regardless of their price.
};

/// The settings of `tune`.
struct TuneOptions {
  /// It starts on no further candidate after this time, once it has timed `candidates` of them.
  double seconds = 10;
  int candidates = 0;
  /// For the candidates that are drawn.
  std::uint64_t seed = 0;
  /// If set, is called after each candidate.
  std::function<void(const Tuning&)> on_progress = {};
};

/// Builds and times other schedules than the automatic one, on these `arguments`.
/// Two in three are those that the cost model prices next, and the third is drawn at random.
/// `options.schedule` is ignored, and `sizes` is for those that no argument's shape gives.
Tuning tune(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
            List<View> arguments, const BuildOptions& options = {},
            const TuneOptions& settings = {}, const Sizes& sizes = {});

}  // namespace texc
