#pragma once

// How tightly the language's operators bind, for the parser and for the printer.

#include <cstdint>
#include <optional>
#include <string_view>

namespace texc::ir {

/// Python's, loosest first.
struct Precedence {
  enum : std::uint8_t {
    Or,
    And,
    Not,
    Compare,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
    Power
  };
};

/// That of the operator which is written `symbol` between two operands, if there is one.
constexpr std::optional<int> precedence_of(std::string_view symbol) {
  const auto is = [symbol](auto... symbols) { return ((symbol == symbols) || ...); };
  if (is("or")) return Precedence::Or;
  if (is("and")) return Precedence::And;
  if (is("==", "!=", "<", "<=", ">", ">=")) return Precedence::Compare;
  if (is("|")) return Precedence::BitOr;
  if (is("^")) return Precedence::BitXor;
  if (is("&")) return Precedence::BitAnd;
  if (is("<<", ">>")) return Precedence::Shift;
  if (is("+", "-")) return Precedence::Sum;
  if (is("*", "/", "//", "%")) return Precedence::Product;
  if (is("**")) return Precedence::Power;
  return std::nullopt;
}

}  // namespace texc::ir
