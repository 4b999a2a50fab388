#pragma once

// What the stages of a cycle read of each other, and how far back.

#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace texc::ir {

/// Where a read lies along an axis, as seen from the element that needs it.
enum class Direction : std::uint8_t { Same, Below, NotAbove, Above, NotBelow, Unknown };

/// One stage's need of another.
class Dependence {
 public:
  /// All that `reader` needs, with states and aliases looked through.
  static std::vector<Dependence> of(const StagePtr& reader, const Graph& graph);

  const Stage* reader;
  const Stage* producer;
  Expr read;  ///< Unless the tensor is used whole.

  /// As far as can be proved, for a dimension of each.
  Direction direction(std::size_t of_reader, std::size_t of_producer) const;

 private:
  Dependence(const Stage* from, const Stage* to) : reader(from), producer(to) {}
  Direction prove(std::size_t of_reader, std::size_t of_producer) const;

  bool is_of_size_ = false;
  std::vector<Expr> facts_;  ///< What holds wherever the read is evaluated.
  mutable std::map<std::pair<std::size_t, std::size_t>, Direction> directions_;
};

using Dependences = std::vector<const Dependence*>;
using DependencesByReader = std::unordered_map<const Stage*, Dependences>;

DependencesByReader index_by_reader(const Dependences& dependences);

}  // namespace texc::ir
