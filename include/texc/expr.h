#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "texc/dtype.h"

namespace texc {

namespace ir {
struct Node;
}

/// An immutable scalar expression; cheap to copy, and safe to share between threads.
///
/// A C++ number converts to a *literal*, which takes the type of the operand that it meets.
class Expr {
 public:
  /// No expression: the default of optional arguments.
  Expr() = default;
  /// A `bool` constant.
  Expr(bool value);
  /// Literals. One that meets no typed operand is `int64` or `float32`.
  template <std::signed_integral T>
  Expr(T value) : Expr(signed_literal(value)) {}
  template <std::unsigned_integral T>
  Expr(T value) : Expr(unsigned_literal(value)) {}
  Expr(double value);
  Expr(const char*) = delete;  // It would convert to bool.

  Expr(const Expr& other) noexcept;
  Expr(Expr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Expr& operator=(Expr other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Expr() {
    if (node_ != nullptr) release(node_);
  }

  /// Whether this holds an expression.
  bool defined() const { return node_ != nullptr; }
  /// The type of its value.
  DType dtype() const;
  /// Whether both are the same expression. `==` builds a comparison instead.
  bool same_as(const Expr& other) const { return node_ == other.node_; }

  /// Internal.
  const ir::Node* operator->() const { return node_; }

 private:
  friend struct ir::Node;
  static Expr signed_literal(std::int64_t value);
  static Expr unsigned_literal(std::uint64_t value);
  static void release(const ir::Node* node) noexcept;

  const ir::Node* node_ = nullptr;
};

/// The expression in `.te` syntax.
std::string to_string(const Expr& e);
/// The value of an integer expression that simplifies to a constant.
std::optional<std::int64_t> to_integer(const Expr& e);

/// A symbolic size: an `int64` that is not negative, and is solved from the arguments of each call.
Expr var(std::string name);
/// The literal `value` as a constant of type `dtype`; an error if it does not fit.
Expr constant(const Expr& value, DType dtype);
/// The least and the greatest value of a type; infinite for floats.
Expr min_value(DType dtype);
Expr max_value(DType dtype);

/// Integers wrap; a float truncates and saturates to an integer, and NaN gives 0.
Expr cast(const Expr& x, DType dtype);
/// The same bits as a real type of the same width.
Expr bitcast(const Expr& x, DType dtype);
/// `x`, which gradients take for a constant.
Expr stop_gradient(const Expr& x);
/// Only the chosen side is evaluated: the other may read out of range.
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// Arithmetic, in the narrowest type that holds both operands. Integers wrap.
Expr operator-(const Expr& x);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
/// True division; an error on two integers.
Expr operator/(const Expr& a, const Expr& b);
/// `//` and `%`: the quotient rounds down, and an integer divided by zero gives 0.
Expr floordiv(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);

/// Comparisons, which give a `bool` expression. With NaN, only `!=` holds.
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);

/// Logic on bools. `b` is evaluated only where `a` does not decide the result.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& x);

/// Bitwise operations on integers and bools. A count outside the type's width shifts all bits out.
Expr operator~(const Expr& x);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator<<(const Expr& a, const Expr& b);
Expr operator>>(const Expr& a, const Expr& b);
/// How many bits of an integer are set, in its own type.
Expr popcount(const Expr& x);

}  // namespace texc
