#pragma once

// The order in which a graph is computed. Most stages are computed whole, one after another. Stages
// that depend on each other in a cycle share a loop instead, along an axis in which each of them
// reads only the present step and earlier ones:
//
//     gates[t, b, g] = sum(H[t - 1, b, k] * W[k, g], axis=k)        for t:
//     C[t, b, j] = f(gates[t, b, j], C[t - 1, b, j])                  gates[t], C[t], H[t]
//     H[t, b, j] = g(gates[t, b, n + j], C[t, b, j])
//
// The reads of earlier steps then no longer count. Any cycle that is left gets a loop of its own
// within the step, along another axis, as the rows of a table of edit distances do.

#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ir/graph.h"

namespace texc::ir {

struct StepLoop;
using Work = std::variant<StagePtr, std::shared_ptr<const StepLoop>>;

/// An axis that several stages have in common, as the dimension that it is of each.
using SharedAxis = std::unordered_map<const Stage*, std::size_t>;

struct StepLoop {
  std::vector<StagePtr> stages;  ///< All within it, at any depth.
  /// Time; then the axes of the loop around it, if any; then those along which no stage reads any
  /// but its own index, so that threads and lanes can go across them.
  std::vector<SharedAxis> axes;
  bool is_backward = false;
  std::vector<Work> step;

  /// How a read goes back in time.
  enum class Reach : std::uint8_t { Earlier, NotLater };
  /// For each stage, those of its reads that may leave the present step.
  std::unordered_map<const Stage*, ExprMap<Reach>> reads_back;

  const SharedAxis& time() const { return axes.front(); }
  bool contains(const Stage* stage) const { return time().contains(stage); }
};

/// States and aliases are left out. A cycle without such an axis is an `Error` that shows a read.
std::vector<Work> evaluation_order(const Graph& graph);

/// The position among a stage's axes of the one that moves it along a dimension, and what its
/// index adds to that axis. Only a scatter's may add anything, or be missing.
struct MovingAxis {
  std::size_t position;
  std::int64_t offset = 0;
};
std::optional<MovingAxis> moving_axis(const Stage& stage, std::size_t dimension);

}  // namespace texc::ir
