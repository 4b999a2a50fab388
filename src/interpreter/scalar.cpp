#include "interpreter/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/diagnostics.h"
#include "base/half.h"

namespace texc::interpreter {
namespace {

using ir::Op;

Scalar truth(bool holds) { return {holds ? 1 : 0}; }

Scalar wrapped(DType dtype, std::uint64_t bits) {
  switch (dtype) {
    case Int8: return {static_cast<std::int8_t>(bits)};
    case Int16: return {static_cast<std::int16_t>(bits)};
    case Int32: return {static_cast<std::int32_t>(bits)};
    case UInt8: return {static_cast<std::uint8_t>(bits)};
    case UInt16: return {static_cast<std::uint16_t>(bits)};
    case UInt32: return {static_cast<std::uint32_t>(bits)};
    default: return {static_cast<std::int64_t>(bits)};
  }
}

template <typename T>
T element(const void* data, std::int64_t offset) {
  T value;
  std::memcpy(&value, static_cast<const T*>(data) + offset, sizeof(T));
  return value;
}

template <typename T>
void put(void* data, std::int64_t offset, T value) {
  std::memcpy(static_cast<T*>(data) + offset, &value, sizeof(T));
}

/// The quotient that rounds down. What overflows wraps.
std::uint64_t quotient(DType dtype, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  if (b == 0) return 0;
  if (dtype == UInt64) return x / static_cast<std::uint64_t>(b);
  if (b == -1) return -x;
  const bool too_high = a % b != 0 && (a < 0) != (b < 0);
  return static_cast<std::uint64_t>(a / b - (too_high ? 1 : 0));
}

Scalar on_integers(Op op, DType dtype, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool less = dtype == UInt64 ? x < y : a < b;
  switch (op) {
    case Op::Neg: return wrapped(dtype, -x);
    case Op::Abs: return wrapped(dtype, a < 0 ? -x : x);
    case Op::Add: return wrapped(dtype, x + y);
    case Op::Sub: return wrapped(dtype, x - y);
    case Op::Mul: return wrapped(dtype, x * y);
    case Op::FloorDiv: return wrapped(dtype, quotient(dtype, a, b));
    case Op::Mod: return wrapped(dtype, b == 0 ? 0 : x - quotient(dtype, a, b) * y);
    case Op::Min: return {less ? a : b};
    case Op::Max: return {less ? b : a};
    case Op::BitAnd: return wrapped(dtype, x & y);
    case Op::BitOr: return wrapped(dtype, x | y);
    case Op::BitXor: return wrapped(dtype, x ^ y);
    case Op::Shl: return wrapped(dtype, x << y);
    case Op::Shr: return dtype == UInt64 ? wrapped(dtype, x >> y) : Scalar{a >> y};
    case Op::Popcount: return {std::popcount(x << (64 - 8 * size_of(dtype)))};
    case Op::Eq: return truth(a == b);
    case Op::Ne: return truth(a != b);
    case Op::Lt: return truth(less);
    case Op::Le: return truth(less || a == b);
    case Op::Not: return truth(a == 0);
    default: bug("not an operation on integers");
  }
}

/// A double has more than twice the digits of each narrower type, so rounding twice is harmless.
Scalar on_floats(Op op, DType dtype, double a, double b) {
  switch (op) {
    case Op::Neg: return Scalar::of(-a);
    case Op::Abs: return Scalar::of(std::abs(a));
    case Op::Add: return rounded(dtype, a + b);
    case Op::Sub: return rounded(dtype, a - b);
    case Op::Mul: return rounded(dtype, a * b);
    case Op::Div: return rounded(dtype, a / b);
    case Op::Min: return Scalar::of(std::isnan(a) || a < b ? a : b);
    case Op::Max: return Scalar::of(std::isnan(a) || a > b ? a : b);
    case Op::Eq: return truth(a == b);
    case Op::Ne: return truth(a != b);
    case Op::Lt: return truth(a < b);
    case Op::Le: return truth(a <= b);
    case Op::Complex: return Scalar::of(a, b);
    default: bug("not an operation on floats");
  }
}

Scalar on_complex(Op op, DType dtype, std::complex<double> a, std::complex<double> b) {
  const auto result = [&](std::complex<double> z) { return rounded(dtype, z.real(), z.imag()); };
  switch (op) {
    case Op::Neg: return result(-a);
    case Op::Add: return result(a + b);
    case Op::Sub: return result(a - b);
    case Op::Mul:  // The plain formula: C++'s operator would turn some NaNs back into infinities.
      return rounded(dtype, a.real() * b.real() - a.imag() * b.imag(),
                     a.real() * b.imag() + a.imag() * b.real());
    case Op::Div: return result(a / b);
    case Op::Eq: return truth(a == b);
    case Op::Ne: return truth(a != b);
    case Op::Real: return Scalar::of(a.real());
    case Op::Imag: return Scalar::of(a.imag());
    default: bug("not an operation on complex numbers");
  }
}

Scalar saturated(DType dtype, double x) {
  if (std::isnan(x)) return {0};
  const bool is_signed = is_signed_integer(dtype);
  const int digits = static_cast<int>(8 * size_of(dtype)) - (is_signed ? 1 : 0);
  const std::uint64_t greatest = ~std::uint64_t{0} >> (64 - digits);
  const double limit = std::ldexp(1.0, digits);
  if (x >= limit) return wrapped(dtype, greatest);
  if (x <= (is_signed ? -limit : 0)) return wrapped(dtype, is_signed ? ~greatest : 0);
  return is_signed ? Scalar{static_cast<std::int64_t>(x)}
                   : wrapped(dtype, static_cast<std::uint64_t>(x));
}

/// A wide integer that went through a double would be rounded twice.
template <typename Integer>
Scalar integer_as_float(DType dtype, Integer x) {
  const bool single = dtype == Float32 || dtype == Complex64;
  return rounded(dtype, single ? static_cast<float>(x) : static_cast<double>(x));
}

double exactly(ir::MathFunction function, double x, double y) {
  using enum ir::MathFunction;
  switch (function) {
    case Floor: return std::floor(x);
    case Ceil: return std::ceil(x);
    case Round: return std::nearbyint(x);
    case Trunc: return std::trunc(x);
    case Sqrt: return std::sqrt(x);
    case Rsqrt: return 1 / std::sqrt(x);
    case Exp: return std::exp(x);
    case Exp2: return std::exp2(x);
    case Expm1: return std::expm1(x);
    case Log: return std::log(x);
    case Log2: return std::log2(x);
    case Log10: return std::log10(x);
    case Log1p: return std::log1p(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tan: return std::tan(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Tanh: return std::tanh(x);
    case Erf: return std::erf(x);
    case Sigmoid: return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
    case Pow: return std::pow(x, y);
    case Atan2: return std::atan2(x, y);
    case Fmod: return std::fmod(x, y);
  }
  bug("an unknown function");
}

}  // namespace

Scalar rounded(DType dtype, double re, double im) {
  if (dtype == Float32 || dtype == Complex64) {
    return Scalar::of(static_cast<float>(re), static_cast<float>(im));
  }
  return Scalar::of(is_half(dtype) ? round_to(dtype, re) : re, im);
}

Scalar load(DType dtype, const void* data, std::int64_t offset) {
  switch (dtype) {
    case Bool: return truth(element<std::uint8_t>(data, offset) != 0);
    case Int8:
    case UInt8: return wrapped(dtype, element<std::uint8_t>(data, offset));
    case Int16:
    case UInt16: return wrapped(dtype, element<std::uint16_t>(data, offset));
    case Int32:
    case UInt32: return wrapped(dtype, element<std::uint32_t>(data, offset));
    case Int64:
    case UInt64:
    case Float64: return {element<std::int64_t>(data, offset)};
    case Float16:
    case BFloat16: return Scalar::of(decode_half(dtype, element<std::uint16_t>(data, offset)));
    case Float32: return Scalar::of(element<float>(data, offset));
    case Complex64:
      return Scalar::of(element<float>(data, 2 * offset), element<float>(data, 2 * offset + 1));
    case Complex128:
      return Scalar::of(element<double>(data, 2 * offset), element<double>(data, 2 * offset + 1));
  }
  bug("an unknown type");
}

void store(DType dtype, void* data, std::int64_t offset, Scalar value) {
  switch (dtype) {
    case Bool:
    case Int8:
    case UInt8: return put(data, offset, static_cast<std::uint8_t>(value.bits));
    case Int16:
    case UInt16: return put(data, offset, static_cast<std::uint16_t>(value.bits));
    case Int32:
    case UInt32: return put(data, offset, static_cast<std::uint32_t>(value.bits));
    case Int64:
    case UInt64:
    case Float64: return put(data, offset, value.bits);
    case Float16:
    case BFloat16: return put(data, offset, encode_half(dtype, value.real()));
    case Float32: return put(data, offset, static_cast<float>(value.real()));
    case Complex64:
      put(data, 2 * offset, static_cast<float>(value.real()));
      return put(data, 2 * offset + 1, static_cast<float>(value.imag));
    case Complex128:
      put(data, 2 * offset, value.real());
      return put(data, 2 * offset + 1, value.imag);
  }
}

Scalar convert(DType from, DType to, Scalar x) {
  if (is_float(from) || is_complex(from)) {
    if (to == Bool) return truth(x.real() != 0);
    return is_integer(to) ? saturated(to, x.real()) : rounded(to, x.real(), x.imag);
  }
  const auto without_sign = static_cast<std::uint64_t>(x.bits);
  if (to == Bool) return truth(x.bits != 0);
  if (is_integer(to)) return wrapped(to, without_sign);
  return from == UInt64 ? integer_as_float(to, without_sign) : integer_as_float(to, x.bits);
}

Scalar reinterpret(DType from, DType to, Scalar x) {
  std::uint64_t bits = 0;
  store(from, &bits, 0, x);
  return load(to, &bits, 0);
}

Scalar arithmetic(Op op, DType dtype, Scalar a, Scalar b) {
  if (is_float(dtype)) return on_floats(op, dtype, a.real(), b.real());
  if (is_complex(dtype)) return on_complex(op, dtype, {a.real(), a.imag}, {b.real(), b.imag});
  return on_integers(op, dtype, a.bits, b.bits);
}

Scalar math(ir::MathFunction function, DType dtype, Scalar a, Scalar b) {
  return rounded(dtype, exactly(function, a.real(), b.real()));
}

}  // namespace texc::interpreter
