#pragma once

// The chain rule within one expression.

#include <functional>
#include <utility>
#include <vector>

#include "ir/node.h"
#include "ir/reduction.h"

namespace texc::ir {

/// The derivative of the objective with respect to a subexpression. That of a half type is
/// `float32`. That of a complex number has the derivative in each part as that part.
struct Adjoint {
  /// Counts only where `guard` holds, and may not be evaluated elsewhere.
  Expr value;
  Expr guard = true;
  /// Whether a zero `value` may mean "not chosen". It then stays zero even beside a NaN.
  bool masked = false;

  /// The value, with 0 where it does not count.
  Expr everywhere() const;
  Adjoint with(Expr other) const { return {std::move(other), guard, masked}; }
};

/// Which subexpressions change when the differentiated variables do.
class Activity {
 public:
  /// `is_source` is asked about reads and variables.
  explicit Activity(std::function<bool(const Expr&)> is_source)
      : is_source_(std::move(is_source)) {}
  bool operator()(const Expr& e);

 private:
  std::function<bool(const Expr&)> is_source_;
  ExprMap<bool> done_;
};

/// Gives the value of a subexpression, perhaps from a stage that already holds it.
using KnownValue = std::function<Expr(const Expr&)>;

/// Carries `adjoint` from `root` down to the active reads, variables and reductions within it.
std::vector<std::pair<Expr, Adjoint>> backpropagate(const Expr& root, const Adjoint& adjoint,
                                                    Activity& active, const KnownValue& known);

/// The derivative of `e`, which holds no reduction, with respect to `variable`.
Expr partial_derivative(const Expr& e, const Expr& variable);

/// `adjoint.value * factor` and `adjoint.value / divisor`, where a masked zero stays zero.
Expr scaled(const Adjoint& adjoint, const Expr& factor);
Expr divided(const Adjoint& adjoint, const Expr& divisor);

/// `a and b`, and `a or b`, without needless parts.
Expr both(const Expr& a, const Expr& b);
Expr either(const Expr& a, const Expr& b);

/// The condition under which `e` evaluates operand `i`, given its first operand.
Expr chooses(const Expr& e, std::size_t i, const Expr& first);

/// The subexpressions that `root` reaches through `enters`, each before its operands. A read or a
/// reduction is a leaf.
std::vector<Expr> top_down(const Expr& root, const std::function<bool(const Expr&)>& enters);

/// Refuses a reducer other than the sum on complex numbers.
void expect_real_or_sum(const Combiner& combiner);

/// Whether `e` only multiplies reads and constants, as the term of a contraction does.
bool is_product_of_reads(const Expr& e);

}  // namespace texc::ir
