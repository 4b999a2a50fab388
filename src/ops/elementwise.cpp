#include "texc/elementwise.h"

#include <numbers>

#include "base/entry_point.h"
#include "ir/operator_call.h"
#include "ir/ties.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

using Unary = Expr (*)(const Expr&);
using Binary = Expr (*)(const Expr&, const Expr&);

/// Applies `f` to the elements of the call's inputs, broadcast together.
Tensors pointwise(const Call& call, const std::function<Expr(const std::vector<Expr>&)>& f) {
  return {tabulate(broadcast_shape(call, call.inputs()), call.name(), [&](const Indices& at) {
    std::vector<Expr> elements;
    for (const Tensor& input : call.inputs()) elements.push_back(read_broadcast(input, at));
    return f(elements);
  })};
}

Operator unary(const char* name, const char* summary, Unary f) {
  return {name, summary, {"x"}, {}, [f](const Call& call) {
            return pointwise(call, [f](const std::vector<Expr>& x) { return f(x[0]); });
          }};
}

Operator binary(const char* name, const char* summary, Binary f) {
  return {name, summary, {"a", "b"}, {}, [f](const Call& call) {
            return pointwise(call, [f](const std::vector<Expr>& x) { return f(x[0], x[1]); });
          }};
}

/// Whether `a // b` lies below the quotient that rounds towards zero.
Expr rounds_away(const Expr& a, const Expr& b) { return (a < 0) != (b < 0) && a % b != 0; }

Expr truncated_quotient(const Expr& a, const Expr& b) {
  const Expr quotient = floordiv(a, b);
  if (!is_integer(quotient.dtype())) return trunc(a / b);
  return select(rounds_away(a, b), quotient + 1, quotient);
}

Expr truncated_remainder(const Expr& a, const Expr& b) {
  const Expr rest = a % b;
  return is_integer(rest.dtype()) ? select(rounds_away(a, b), rest - b, rest) : fmod(a, b);
}

/// By squaring, in unsigned arithmetic, which wraps and which the simplifier leaves alone.
Expr integer_power(const Expr& base, const Expr& exponent) {
  if (!is_integer(base.dtype()) || !is_integer(exponent.dtype())) {
    fail("both operands must be integers, but are {} and {}", to_string(base.dtype()),
         to_string(exponent.dtype()));
  }
  const Expr bits = cast(exponent, UInt64);
  Expr square = cast(base, UInt64);
  Expr power = constant(1, UInt64);
  for (std::size_t bit = 0; bit < 8 * size_of(exponent.dtype()); ++bit) {
    power = power * select((bits & std::uint64_t{1} << bit) != 0, square, 1);
    square = square * square;
  }
  return select(exponent < 0 && abs(base) != 1, 0, cast(power, base.dtype()));
}

/// The inverse hyperbolic functions take a float, as `sinh` does.
template <Expr (*f)(const Expr&)>
Expr in_floats(const Expr& x) {
  const DType dtype = is_float(x.dtype()) ? x.dtype() : Float32;
  return cast(f(widened(x, dtype)), dtype);
}

/// Beyond this, a square plus or minus 1 is that square, and might overflow.
constexpr double huge = 0x1p30;

Expr inverse_sinh(const Expr& x) {
  const Expr size = select(x < 0, -x, x);
  const Expr small = ir::clamp_above(size, huge);
  const Expr result = select(size > huge, log(ir::clamp_below(size, huge)) + std::numbers::ln2,
                             log1p(small + small * small / (1 + sqrt(1 + small * small))));
  return select(x < 0, -result, result);
}

Expr inverse_cosh(const Expr& x) {
  const Expr excess = ir::clamp_above(x, huge) - 1;
  return select(x > huge, log(ir::clamp_below(x, huge)) + std::numbers::ln2,
                log1p(excess + sqrt(excess) * sqrt(excess + 2)));
}

Expr inverse_tanh(const Expr& x) { return 0.5 * (log1p(x) - log1p(-x)); }

Tensors cast_to(const Call& call) {
  return pointwise(call,
                   [&](const std::vector<Expr>& x) { return cast(x[0], call.type("dtype")); });
}

Tensors reinterpret(const Call& call) {
  return pointwise(call,
                   [&](const std::vector<Expr>& x) { return bitcast(x[0], call.type("dtype")); });
}

Tensors clip(const Call& call) {
  return pointwise(call, [&](const std::vector<Expr>& x) {
    const Expr raised = call.has("min") ? ir::clamp_below(x[0], call.number("min")) : x[0];
    return call.has("max") ? ir::clamp_above(raised, call.number("max")) : raised;
  });
}

Tensors where(const Call& call) {
  return pointwise(call, [](const std::vector<Expr>& x) { return select(x[0], x[1], x[2]); });
}

}  // namespace

std::vector<Operator> elementwise_operators() {
  return {
      binary("add", "a + b.", operator+),
      binary("tensor_add", "The same as add.", operator+),
      binary("subtract", "a - b.", operator-),
      binary("multiply", "a * b.", operator*),
      binary("divide", "a / b, for floats and complex numbers.", operator/),
      binary("floor_divide", "a / b, rounded down.", floordiv),
      binary("truncate_divide", "a / b, rounded towards zero.", truncated_quotient),
      binary("mod", "The remainder with the sign of b.", operator%),
      binary("fmod", "The remainder with the sign of a.", truncated_remainder),
      binary("pow", "a to the power b; one must be a float.", pow),
      binary("integer_pow", "a to the power b in the integer type of a; a fraction gives 0.",
             integer_power),
      binary("minimum", "The lesser; NaN if either is.", minimum),
      binary("maximum", "The greater; NaN if either is.", maximum),
      binary("equal", "a == b.", operator==),
      binary("not_equal", "a != b.", operator!=),
      binary("less", "a < b.", operator<),
      binary("less_equal", "a <= b.", operator<=),
      binary("greater", "a > b.", operator>),
      binary("greater_equal", "a >= b.", operator>=),
      binary("logical_and", "a and b, for bools.", operator&&),
      binary("logical_or", "a or b, for bools.", operator||),
      binary("logical_xor", "Exactly one of two bools.",
             [](const Expr& a, const Expr& b) { return (!a) != (!b); }),
      unary("logical_not", "not x, for bools.", operator!),
      binary("bitwise_and", "a & b.", operator&),
      binary("bitwise_or", "a | b.", operator|),
      binary("bitwise_xor", "a ^ b.", operator^),
      unary("bitwise_not", "~x.", operator~),
      binary("shift_left", "a << b.", operator<<),
      binary("shift_right", "a >> b.", operator>>),
      unary("popcount", "The number of bits that are set.", popcount),
      unary("stop_gradient", "A copy through which no gradient flows.", stop_gradient),
      unary("identity", "A copy.", [](const Expr& x) { return x; }),
      unary("negative", "-x.", operator-),
      unary("reciprocal", "1 / x.", [](const Expr& x) { return 1.0 / x; }),
      unary("abs", "The magnitude.", abs),
      unary("sign", "-1, 0 or 1.", sign),
      unary("floor", "Rounds down.", floor),
      unary("ceil", "Rounds up.", ceil),
      unary("round", "Rounds to the nearest, and a tie to even.", round),
      unary("sqrt", "The square root.", sqrt),
      unary("rsqrt", "1 / sqrt(x).", rsqrt),
      unary("exp", "e to the power x.", exp),
      unary("log", "The natural logarithm.", log),
      unary("sin", "The sine.", sin),
      unary("cos", "The cosine.", cos),
      unary("tan", "The tangent.", tan),
      unary("asin", "The inverse sine.", asin),
      unary("acos", "The inverse cosine.", acos),
      unary("atan", "The inverse tangent.", atan),
      unary("sinh", "The hyperbolic sine.", sinh),
      unary("cosh", "The hyperbolic cosine.", cosh),
      unary("tanh", "The hyperbolic tangent.", tanh),
      unary("asinh", "The inverse hyperbolic sine.", in_floats<inverse_sinh>),
      unary("acosh", "The inverse hyperbolic cosine.", in_floats<inverse_cosh>),
      unary("atanh", "The inverse hyperbolic tangent.", in_floats<inverse_tanh>),
      unary("erf", "The error function.", erf),
      unary("isnan", "Whether x is NaN.", isnan),
      unary("isinf", "Whether x is infinite.", isinf),
      unary("real", "The real part.", real),
      unary("imag", "The imaginary part.", imag),
      unary("conj", "The complex conjugate.", conj),
      {"cast", "x as another type.", {"x"}, {{"dtype", Kind::Type}}, cast_to},
      {"bitcast",
       "The bits of x, as another type of the same size.",
       {"x"},
       {{"dtype", Kind::Type}},
       reinterpret},
      {"clip",
       "x, kept between the bounds that are given.",
       {"x"},
       {{"min", Kind::Number, none()}, {"max", Kind::Number, none()}},
       clip},
      {"where",
       "a where the condition holds, and b elsewhere.",
       {"condition", "a", "b"},
       {},
       where},
  };
}

}  // namespace texc::ops

texc::Tensor texc::elementwise(const std::vector<Tensor>& operands,
                               const std::function<Expr(const std::vector<Expr>&)>& function,
                               std::string name) {
  return entry_point([&] {
    const auto record = std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{nullptr, operands, {}, {std::move(name)}, ir::OperatorScope::current()});
    const ir::OperatorScope scope(record);
    return ops::pointwise(Call(record), function).front();
  });
}
