#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/node.h"

namespace texc::ir {

/// What an `Op::Math` node computes.
enum class MathFunction : std::uint8_t {
  Floor,
  Ceil,
  Round,
  Trunc,
  Sqrt,
  Rsqrt,
  Exp,
  Exp2,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Erf,
  Sigmoid,
  // These take two operands.
  Pow,
  Atan2,
  Fmod,
};

/// The name in the language, which is also the C library's where it has the function.
std::string_view to_string(MathFunction function);
std::optional<MathFunction> math_function_named(std::string_view name);

/// Whether it is floor, ceil, round or trunc.
constexpr bool is_rounding(MathFunction function) { return function <= MathFunction::Trunc; }

inline MathFunction math_function(const Expr& e) { return static_cast<MathFunction>(e->value); }

inline Expr make_math(MathFunction function, std::vector<Expr> operands) {
  const Type type = operands.front()->type;
  return make(Op::Math, type, std::move(operands), static_cast<std::int64_t>(function));
}

}  // namespace texc::ir
