#pragma once

// A recurrence is a cycle, which a graph of shared pointers cannot hold. So its stages read a
// *state*, which is a leaf, and a `Recurrence` stage says which tensor that stands for:
//
//     state h
//     compute H[t] = select(t > 0, h[t - 1], 0) + X[t]
//     result = H, where h is H

#include <string>
#include <unordered_map>
#include <vector>

#include "ir/stage.h"

namespace texc::ir {

struct StateDefinition {
  Tensor state;
  Tensor definition;
};

/// Checks that the two agree. Whatever is no computed stage of its own gets one.
StateDefinition define_state(const Tensor& state, const Tensor& definition);

/// `tensor` in a `Recurrence` stage, which carries all of `states` along.
Tensor with_states(const Tensor& tensor, const std::vector<StateDefinition>& states);
/// Those of `states` that `roots` need, directly or through the definitions of others.
std::vector<StateDefinition> states_behind(const std::vector<Tensor>& roots,
                                           const std::vector<StateDefinition>& states);
/// What a `Recurrence` stage carries; nothing for any other.
std::vector<StateDefinition> states_of(const Stage& stage);

/// What the states and aliases of some stages stand for.
class Definitions {
 public:
  Definitions() = default;
  explicit Definitions(const std::vector<StagePtr>& stages);

  /// It is an error if a state among `stages` has no definition.
  void expect_all(const std::vector<StagePtr>& stages) const;
  bool empty() const { return states_.empty(); }
  const std::vector<StateDefinition>& states() const { return states_; }

  /// The tensor that holds the elements of `tensor`.
  Tensor operator()(Tensor tensor) const;

 private:
  std::vector<StateDefinition> states_;
  std::unordered_map<const Stage*, std::size_t> positions_;
};

}  // namespace texc::ir
