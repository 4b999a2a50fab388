#pragma once

#include <string>
#include <vector>

#include "ir/gradient/chain_rule.h"
#include "ir/gradient/domain.h"
#include "ir/gradient/support.h"

namespace texc::ir {

/// What one read adds to the gradient of the tensor that it reads: at each point of `domain`,
/// `adjoint` goes to `index`.
struct Contribution {
  Domain domain;
  std::vector<Expr> index;
  Adjoint adjoint;
  Support support = {};
  /// Conditions on sizes that are checked elsewhere.
  std::vector<Expr> facts = {};
};

/// The gradient with respect to a tensor.
struct TensorAdjoint {
  Tensor tensor;
  bool masked;  ///< As for `Adjoint`.
  /// Over the variables `axes`, one for each dimension.
  Support support = {};
  std::vector<Expr> axes = {};

  Adjoint operator()(const std::vector<Expr>& index) const { return {tensor(index), true, masked}; }
};

/// All of `adjoint`, element for element.
Contribution whole(const TensorAdjoint& adjoint);

/// The sum of `contributions` to `of`, as a compute stage where their indices can be inverted, and
/// as scatters on top of that where they cannot.
///
/// If `of` is part of a recurrence, each scatter starts from zeros instead. One that comes from
/// outside the recurrence then stays outside, and may go to any steps.
TensorAdjoint accumulate(const Tensor& of, const std::vector<Contribution>& contributions,
                         const std::string& name, bool is_in_recurrence = false);

}  // namespace texc::ir
