#pragma once

// Makes the stages of a loop's body into stages of all its steps. Each that varies gets a new first
// dimension:
//
//     Y[i] = X[i] + B[i],  where X stands for Xs[t]        Y[t, i] = Xs[t, i] + B[i]

#include <functional>
#include <map>

#include "ir/stage.h"
#include "ir/tensor_key.h"

namespace texc::ir {

class Lifter {
 public:
  /// The new stages belong to `call`.
  Lifter(Expr steps, OperatorCallPtr call) : steps_(std::move(steps)), call_(std::move(call)) {}

  /// Says that `tensor` stands for one step of `all`.
  void bind(const Tensor& tensor, const Tensor& all) {
    lifted_.insert_or_assign(key_of(tensor), all);
  }

  /// Says that a scalar stands for the number of the step.
  void bind_number(const Tensor& number);

  /// Lifts those of `stages`, producers first, that read what varies or for which `varies` holds.
  void lift(const std::vector<StagePtr>& stages, const std::function<bool(const Stage&)>& varies);

  bool is_lifted(const Tensor& tensor) const { return lifted_.contains(key_of(tensor)); }
  /// All the steps of a tensor, which may be the same in each.
  Tensor all_steps(const Tensor& tensor) const;

 private:
  Stage lifted(const Stage& stage) const;

  Expr steps_;
  OperatorCallPtr call_;
  std::map<TensorKey, Tensor> lifted_;
  const Stage* number_ = nullptr;
};

}  // namespace texc::ir
