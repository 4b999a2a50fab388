#pragma once

// Where the operands of `minimum` or `maximum` are equal, each gets half of the gradient. ReLU and
// `clamp` give none of it to x at their bounds, as in PyTorch. They say so by a mark on the node,
// which changes neither its value nor its code.

#include <cstdint>

#include "ir/node.h"
#include "texc/maths.h"

namespace texc::ir {

/// The `value` of a float `Op::Min` or `Op::Max`, where 1 is taken by `Mark::SecondOnNan`.
enum class Tie : std::uint8_t {
  Shared = 0,
  Rectified = 2,  ///< The first operand gets the gradient unless the result is the second.
  Clamped = 3,    ///< The same, but a NaN gets none either.
};

inline Tie tie_of(const Expr& extreme) { return static_cast<Tie>(extreme->value); }

inline Expr with_tie(const Expr& extreme, Tie tie) {
  if (!is_float(extreme.dtype())) return extreme;
  return make(extreme->op, extreme->type, extreme->operands, static_cast<std::int64_t>(tie));
}

inline Expr rectify(const Expr& x, const Expr& low) {
  return with_tie(maximum(x, low), Tie::Rectified);
}
inline Expr clamp_below(const Expr& x, const Expr& low) {
  return with_tie(maximum(x, low), Tie::Clamped);
}
inline Expr clamp_above(const Expr& x, const Expr& high) {
  return with_tie(minimum(x, high), Tie::Clamped);
}

}  // namespace texc::ir
