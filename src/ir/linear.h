#pragma once

// The normal form of index arithmetic: a constant plus a sum of atoms with integer coefficients.
// An atom is a variable, a division, a remainder, a minimum, a maximum, or a product of those.

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/node.h"

namespace texc::ir {

struct Term {
  Expr atom;
  std::int64_t coefficient;
};

struct Linear {
  /// Sorted so that an atom follows all that it is made of, and inner loops follow outer ones.
  std::vector<Term> terms;
  std::int64_t constant = 0;

  Linear(std::int64_t value = 0) : constant(value) {}
  /// The form of an `int64` expression. Whatever may wrap is one atom.
  static Linear of(const Expr& e);
  static Linear atom(const Expr& e, std::int64_t coefficient = 1);
  Expr expr() const;

  bool is_constant() const { return terms.empty(); }
  std::int64_t coefficient_of(const Expr& atom) const;
  /// The largest magnitude among the coefficients and the constant.
  std::uint64_t magnitude() const;

  /// Adds `scale` times `other`.
  Linear& add(const Linear& other, std::int64_t scale);
};

Linear operator+(Linear a, const Linear& b);
Linear operator-(Linear a, const Linear& b);
Linear operator*(const Linear& a, const Linear& b);

/// `sum` as `quotient * divisor + remainder`, moving whole terms.
struct Division {
  Linear quotient;
  Linear remainder;
};
Division divide(const Linear& sum, const Linear& divisor);

/// The factors of a product atom, in the order of `Linear::terms`; any other atom is its own.
std::vector<Expr> factors_of(const Expr& atom);
Linear product_of(const std::vector<Expr>& factors);

/// How much `e` grows when `variable` grows by one, if that does not depend on `variable`.
std::optional<Linear> stride_of(const Expr& e, const Expr& variable);

/// An integer comparison as an expression that is not negative exactly where the comparison holds.
std::optional<Linear> slack_of(const Expr& comparison);
/// Where a comparison changes as a variable grows: it holds before `step` only, or from there on
/// only.
struct Boundary {
  Expr step;
  bool holds_before;
};
std::optional<Boundary> boundary_of(const Expr& comparison, const Expr& variable);

/// `slack >= 0`, with no negative term on either side.
Expr as_comparison(const Linear& slack);

/// A comparison whose innermost term is a quotient, as one of the dividend: `x // 4 < n` is
/// `x < n * 4`. Any other condition stays as it is.
Expr without_quotient(const Expr& condition);

}  // namespace texc::ir
