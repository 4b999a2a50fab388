#include "ir/typing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/diagnostics.h"
#include "base/float_mode.h"
#include "base/half.h"

namespace texc::ir {
namespace {

std::optional<DType> common_integer(DType a, DType b) {
  if (is_signed_integer(a) == is_signed_integer(b)) return std::max(a, b);
  const auto [with_sign, without] = std::minmax(a, b);
  for (const DType wider : {Int16, Int32, Int64}) {
    if (wider >= with_sign && size_of(wider) > size_of(without)) return wider;
  }
  return std::nullopt;
}

/// The narrowest type that holds both.
std::optional<DType> common_type(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == Bool) return b;
  if (is_integer(b)) return common_integer(a, b);
  if (is_half(a) && is_half(b)) return Float32;
  if (a == Float64 && b == Complex64) return Complex128;
  return b;
}

/// The type that `literal` takes beside an operand of type `other`.
DType adopted_type(const Expr& literal, DType other) {
  const bool keeps_own = other == Bool || (is_float(literal.dtype()) && is_integer(other));
  return keeps_own ? literal.dtype() : other;
}

}  // namespace

Expr settled(const Expr& e) {
  const DType dtype = e.dtype();
  return is_literal(e) ? constant(e, dtype) : e;
}

std::pair<Expr, Expr> unified(const Expr& a, const Expr& b, std::string_view operation) {
  if (is_literal(a) && is_literal(b)) {
    const DType dtype = std::max(a.dtype(), b.dtype());
    return {constant(a, dtype), constant(b, dtype)};
  }
  const Expr x = is_literal(a) ? constant(a, adopted_type(a, b.dtype())) : a;
  const Expr y = is_literal(b) ? constant(b, adopted_type(b, a.dtype())) : b;
  const std::optional<DType> common = common_type(x.dtype(), y.dtype());
  if (!common) {
    throw Error(fmt::format("no type holds both {} and {}, the operands of {}",
                            to_string(x.dtype()), to_string(y.dtype()), operation),
                "cast one of them");
  }
  return {cast(x, *common), cast(y, *common)};
}

Expr converted(const Expr& e, DType dtype, std::string_view role) {
  if (is_literal(e)) return constant(e, dtype);
  if (common_type(e.dtype(), dtype) != dtype) {
    throw Error(
        fmt::format("{} must be {}, but is {}", role, to_string(dtype), to_string(e.dtype())),
        fmt::format("cast it with {}(...)", to_string(dtype)));
  }
  return cast(e, dtype);
}

Expr as_index(const Expr& e, std::string_view role) {
  if (!is_integer(e.dtype())) {
    fail("{} must be an integer, but {} is {}", role, to_string(e), to_string(e.dtype()));
  }
  return is_literal(e) ? constant(e, Int64) : cast(e, Int64);
}

Expr as_condition(const Expr& e, std::string_view role) {
  if (e.dtype() != Bool) {
    throw Error(
        fmt::format("{} must be a bool, but {} is {}", role, to_string(e), to_string(e.dtype())),
        "compare it, as in x != 0");
  }
  return e;
}

DType part_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == Complex64 ? Float32 : Float64;
}

double number_in(const Expr& e) {
  if (is_float(e.dtype())) return e->float_value();
  return e.dtype() == UInt64 ? static_cast<double>(static_cast<std::uint64_t>(e->value))
                             : static_cast<double>(e->value);
}

}  // namespace texc::ir

namespace texc {

using namespace ir;

Expr constant(const Expr& value, DType dtype) {
  if (value.dtype() == dtype && is_const(value)) return value;
  if (!is_literal(value) && !is_const(value)) fail("{} is not a number", to_string(value));
  if (is_complex(dtype)) {
    const DType part = part_type(dtype);
    return make(Op::Complex, dtype, {constant(value, part), make_float(part, 0)});
  }

  const FloatModeScope standard;
  const double number = number_in(value);
  if (is_float(dtype)) {
    if (std::isinf(round_to(dtype, number)) == std::isinf(number)) return make_float(dtype, number);
  } else if (is_float(value.dtype())) {
    if (number == std::trunc(number) && std::abs(number) < 0x1p63) {
      return constant(static_cast<std::int64_t>(number), dtype);
    }
  } else if (Expr result = make_const(dtype, value->value);
             result->value == value->value && number_in(result) == number) {
    return result;
  }
  fail("the literal {} does not fit {}", to_string(value), to_string(dtype));
}

Expr min_value(DType dtype) {
  if (is_complex(dtype)) fail("complex numbers have no order, so no min_value");
  if (is_float(dtype)) return make_float(dtype, -std::numeric_limits<double>::infinity());
  return make_const(dtype, is_signed_integer(dtype) ? -max_value(dtype)->value - 1 : 0);
}

Expr max_value(DType dtype) {
  if (is_complex(dtype)) fail("complex numbers have no order, so no max_value");
  if (is_float(dtype)) return make_float(dtype, std::numeric_limits<double>::infinity());
  if (!is_signed_integer(dtype)) return make_const(dtype, -1);
  return make_const(dtype, std::numeric_limits<std::int64_t>::max() >> (64 - 8 * size_of(dtype)));
}

Expr cast(const Expr& x, DType dtype) {
  if (is_literal(x) && (is_float(dtype) || is_complex(dtype) || is_integer(x.dtype())) &&
      dtype != Bool) {
    return constant(x, dtype);
  }
  // A float literal keeps all its digits until it is truncated.
  Expr from = is_literal(x) && is_float(x.dtype()) ? constant(x, Float64) : settled(x);
  if (from.dtype() == dtype) return from;
  if (is_complex(from.dtype()) && !is_complex(dtype)) {
    throw Error(fmt::format("cannot cast {} to {}", to_string(from.dtype()), to_string(dtype)),
                "take real(z), imag(z) or abs(z)");
  }
  if (is_const(from) && is_integer(from.dtype()) && is_integer(dtype)) {
    return make_const(from->type.with(dtype), from->value);
  }
  return make(Op::Cast, from->type.with(dtype), {from});
}

Expr var(std::string name) { return make_variable(std::move(name), Variable::Kind::Size); }

}  // namespace texc
