#pragma once

// The words of the stored form of programs, and what each means. Stored programs use them, so a
// word may be added here but never changed or removed.

#include <array>
#include <string_view>

#include "ir/reduction.h"
#include "ir/ties.h"
#include "texc/maths.h"

namespace texc::stored {

/// Each operation is read back through the language's own function, which checks its operands.
struct UnaryWord {
  std::string_view word;
  ir::Op op;
  Expr (*make)(const Expr&);
};
inline constexpr auto unary_words = std::to_array<UnaryWord>({
    {"negate", ir::Op::Neg, operator-},
    {"abs", ir::Op::Abs, abs},
    {"not", ir::Op::Not, operator!},
    {"real", ir::Op::Real, real},
    {"imag", ir::Op::Imag, imag},
    {"popcount", ir::Op::Popcount, popcount},
    {"stop_gradient", ir::Op::StopGradient, stop_gradient},
});

struct BinaryWord {
  std::string_view word;
  ir::Op op;
  Expr (*make)(const Expr&, const Expr&);
  ir::Tie tie = ir::Tie::Shared;
};
inline constexpr auto binary_words = std::to_array<BinaryWord>({
    {"+", ir::Op::Add, operator+},
    {"-", ir::Op::Sub, operator-},
    {"*", ir::Op::Mul, operator*},
    {"/", ir::Op::Div, operator/},
    {"//", ir::Op::FloorDiv, floordiv},
    {"%", ir::Op::Mod, operator%},
    {"minimum", ir::Op::Min, minimum},
    {"maximum", ir::Op::Max, maximum},
    {"rectify", ir::Op::Max, ir::rectify, ir::Tie::Rectified},
    {"clamp_below", ir::Op::Max, ir::clamp_below, ir::Tie::Clamped},
    {"clamp_above", ir::Op::Min, ir::clamp_above, ir::Tie::Clamped},
    {"&", ir::Op::BitAnd, operator&},
    {"|", ir::Op::BitOr, operator|},
    {"^", ir::Op::BitXor, operator^},
    {"<<", ir::Op::Shl, operator<<},
    {">>", ir::Op::Shr, operator>>},
    {"==", ir::Op::Eq, operator==},
    {"!=", ir::Op::Ne, operator!=},
    {"<", ir::Op::Lt, operator<},
    {"<=", ir::Op::Le, operator<=},
    {"and", ir::Op::And, operator&&},
    {"or", ir::Op::Or, operator||},
    {"complex", ir::Op::Complex, complex},
});

struct ReducerWord {
  std::string_view word;
  ir::ReducerKind kind;
  const Reducer* builtin;  ///< If null, the definition is stored.
};
inline constexpr auto reducer_words = std::to_array<ReducerWord>({
    {"sum", ir::ReducerKind::Sum, &sum},
    {"prod", ir::ReducerKind::Prod, &prod},
    {"min", ir::ReducerKind::Min, &min},
    {"max", ir::ReducerKind::Max, &max},
    {"any", ir::ReducerKind::Any, &any},
    {"all", ir::ReducerKind::All, &all},
    {"argmin", ir::ReducerKind::ArgMin, nullptr},
    {"argmax", ir::ReducerKind::ArgMax, nullptr},
    {"custom", ir::ReducerKind::Custom, nullptr},
});

}  // namespace texc::stored
