#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/gradient/contribution.h"

namespace texc::ir {

/// Carries adjoints through the expressions of one stage, and into their reductions, down to reads.
///
/// What an inner loop would compute again and again, the value of a reduction or its adjoint,
/// becomes a stage. Such a stage that no gradient reads is never part of a program.
class Sweep {
 public:
  using Sink = std::function<void(const Tensor& read, Contribution)>;

  /// `support` is that of the stage's adjoint, over its axes.
  Sweep(std::string name, Activity& active, Sink sink, Support support)
      : name_(std::move(name)),
        active_(active),
        sink_(std::move(sink)),
        support_(std::move(support)) {}

  /// `e` is evaluated over `domain`, and has axes of its own for each reduction. `held`, if given,
  /// is a cheaper way to its value, and `parts` has such ways to reductions within it.
  void operator()(const Expr& e, const Domain& domain, const Adjoint& adjoint,
                  const Expr& held = {}, const Substitution& parts = {});

  /// The name of a stage that helps with the gradient.
  std::string name(const std::string& part) const { return name_ + "_" + part; }

 private:
  void through_product(const Expr& e, const Domain& domain, const Adjoint& adjoint);
  /// For a user's reducer. `guard` is the part of the adjoint's that lies outside the reduction.
  void through_fold(const Reduction& reduction, std::size_t result, const Domain& domain,
                    const Adjoint& adjoint, const Expr& guard);
  void through_reduction(const Expr& e, Domain domain, Adjoint adjoint, const Expr& result);

  std::string name_;
  Activity& active_;
  Sink sink_;
  Support support_;
};

}  // namespace texc::ir
