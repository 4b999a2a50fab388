#pragma once

#include <vector>

#include "ir/facts.h"
#include "ir/node.h"

namespace texc::ir {

/// Puts integer and bool arithmetic in normal form, using what is known at a place in a program.
/// Floats are left alone.
class Simplifier {
 public:
  /// What is assumed through a scope holds until it ends.
  class Scope {
   public:
    explicit Scope(Simplifier& simplifier);
    Scope(Simplifier& simplifier, const Expr& condition);
    Scope(Simplifier& simplifier, const Expr& variable, const Expr& lo, const Expr& hi);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    void assume(const Expr& condition);
    void assume_range(const Expr& variable, const Expr& lo, const Expr& hi);

   private:
    Simplifier& simplifier_;
    std::size_t facts_before_;
  };

  Expr operator()(const Expr& e);
  std::vector<Expr> operator()(std::vector<Expr> list);
  bool proves(const Expr& condition) { return is_const((*this)(condition), 1); }

 private:
  Linear linear(const Expr& e);
  Linear rejoin_divisions(Linear sum);
  Expr division(const Expr& e);
  Expr comparison(const Expr& e);
  bool below(const Linear& a, const Linear& b) const {
    return facts_.proves_nonnegative(b - a - 1);
  }

  Facts facts_;
  ExprMap<Expr> done_;
};

/// The same with nothing known but that sizes are not negative.
Expr simplify(const Expr& e);

/// Whether two integer expressions are equal for all sizes. False means that no proof was found.
bool provably_equal(const Expr& a, const Expr& b);

}  // namespace texc::ir
