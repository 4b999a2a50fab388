// Arithmetic in single and double precision. An approximate instruction gives the correctly rounded
// result, which is within its documented error, but not always the bits of a GPU.

#include <cmath>

#include "instructions/decoders.h"
#include "instructions/float_formats.h"
#include "instructions/lanewise.h"

namespace texc::sim {
namespace {

template <class T>
T add(T a, T b) {
  return a + b;
}
template <class T>
T subtract(T a, T b) {
  return a - b;
}
template <class T>
T multiply(T a, T b) {
  return a * b;
}
template <class T>
T multiply_add(T a, T b, T c) {
  return std::fma(a, b, c);
}
template <class T>
T divide(T a, T b) {
  return a / b;
}
template <class T>
T reciprocal(T a) {
  return 1 / a;
}
template <class T>
T root(T a) {
  return std::sqrt(a);
}
template <class T>
T reciprocal_root(T a) {
  return static_cast<T>(1 / std::sqrt(static_cast<double>(a)));
}
template <class T>
T negate(T a) {
  return -a;
}
template <class T>
T absolute(T a) {
  return std::abs(a);
}
template <class T>
T with_sign_of(T sign, T a) {
  return std::copysign(a, sign);
}

/// A huge divisor makes the reciprocal vanish, and with it the quotient.
float divide_approximately(float a, float b) {
  return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

/// `rcp` and `rsqrt` with `.approx.ftz.f64` read and write only the upper 32 bits.
template <auto F>
double on_upper_half(double a) {
  const auto upper = [](double x) {
    return std::bit_cast<double>(std::bit_cast<u64>(x) >> 32 << 32);
  };
  return upper(F(upper(a)));
}

float sine(float a) { return static_cast<float>(std::sin(double{a})); }
float cosine(float a) { return static_cast<float>(std::cos(double{a})); }
float logarithm(float a) { return static_cast<float>(std::log2(double{a})); }
float power_of_two(float a) { return static_cast<float>(std::exp2(double{a})); }
float hyperbolic_tangent(float a) { return static_cast<float>(std::tanh(double{a})); }

/// Of two zeros, the negative one is the less.
template <class T, bool Greatest, bool KeepsNan>
T extreme(T a, T b) {
  if (std::isnan(a)) return KeepsNan ? a : b;
  if (std::isnan(b)) return KeepsNan ? b : a;
  return (a < b || (a == b && std::signbit(a))) == Greatest ? b : a;
}

template <auto F>
struct Arithmetic;

template <class T, class... A, T (*F)(A...)>
struct Arithmetic<F> {
  static T plain(A... a) { return canonical(F(a...)); }

  static void rounded(Warp& warp, const Instruction& instruction, Lanes lanes) {
    const RoundingScope scope(instruction.rounding);
    Lanewise<plain>::execute(warp, instruction, lanes);
  }

  static void modified(Warp& warp, const Instruction& instruction, Lanes lanes) {
    const RoundingScope scope(instruction.rounding);
    const auto flush = [&](T value) { return instruction.flush ? flushed(value) : value; };
    for (const int lane : Each{lanes}) {
      const T result = [&]<std::size_t... I>(std::index_sequence<I...>) {
        return flush(plain(flush(get<T>(warp.read(instruction.operands[I + 1]), lane))...));
      }(std::index_sequence_for<A...>{});
      put(warp.write(instruction.operands[0]), lane,
          instruction.saturate ? saturated(result) : result);
    }
  }

  static void bind(Statement& s) {
    Instruction& instruction = s.instruction;
    if (std::is_same_v<T, float>) instruction.flush = s.take("ftz");
    compute<plain>(s);
    if (instruction.rounding != Rounding::Nearest) instruction.execute = rounded;
    if (instruction.flush || instruction.saturate) instruction.execute = modified;
  }
};

template <auto F>
void arithmetic(Statement& s) {
  Arithmetic<F>::bind(s);
}

bool take_rounding(Statement& s) {
  const std::optional<int> mode = s.take_any({"rn", "rz", "rm", "rp"});
  s.instruction.rounding = static_cast<Rounding>(mode.value_or(0));
  return mode.has_value();
}

template <class Visit>
void with_float(Statement& s, Visit visit) {
  with_type<float, double>(s, s.take_type(), visit);
}

void decode_basic(Statement& s) {
  const bool fused = s.opcode() == "fma" || s.opcode() == "mad";
  s.require(take_rounding(s) || !fused);
  with_float(s, [&]<class T> {
    s.instruction.saturate = std::is_same_v<T, float> && s.take("sat");
    if (s.opcode() == "add") arithmetic<add<T>>(s);
    if (s.opcode() == "sub") arithmetic<subtract<T>>(s);
    if (s.opcode() == "mul") arithmetic<multiply<T>>(s);
    if (fused) arithmetic<multiply_add<T>>(s);
  });
}

void decode_divide(Statement& s) {
  if (s.take("approx")) {
    s.require(s.take("f32"));
    return arithmetic<divide_approximately>(s);
  }
  s.require(take_rounding(s) || s.take("full"));
  with_float(s, [&]<class T> { arithmetic<divide<T>>(s); });
}

template <auto Single, auto Double>
void decode_inverse(Statement& s) {
  const bool approximate = s.take("approx");
  s.require(approximate || (s.opcode() != "rsqrt" && take_rounding(s)));
  if (s.take("f32")) return arithmetic<Single>(s);
  s.require(s.take("f64"));
  s.instruction.flush = approximate && s.take("ftz");
  s.instruction.flush ? arithmetic<on_upper_half<Double>>(s) : arithmetic<Double>(s);
}

template <auto F>
void decode_approximate(Statement& s) {
  s.require(s.take("approx") && s.take("f32"));
  arithmetic<F>(s);
}

template <bool Greatest>
void decode_extreme(Statement& s) {
  if (!s.take("NaN"))
    return with_float(s, [&]<class T> { arithmetic<extreme<T, Greatest, false>>(s); });
  s.require_architecture(80);
  s.require(s.take("f32"));
  arithmetic<extreme<float, Greatest, true>>(s);
}

constexpr Decoder kDecoders[] = {
    {"add", decode_basic},
    {"sub", decode_basic},
    {"mul", decode_basic},
    {"fma", decode_basic},
    {"mad", decode_basic},
    {"div", decode_divide},
    {"rcp", decode_inverse<reciprocal<float>, reciprocal<double>>},
    {"sqrt", decode_inverse<root<float>, root<double>>},
    {"rsqrt", decode_inverse<reciprocal_root<float>, reciprocal_root<double>>},
    {"sin", decode_approximate<sine>},
    {"cos", decode_approximate<cosine>},
    {"lg2", decode_approximate<logarithm>},
    {"ex2", decode_approximate<power_of_two>},
    {"tanh", decode_approximate<hyperbolic_tangent>},
    {"min", decode_extreme<false>},
    {"max", decode_extreme<true>},
    {"neg", [](Statement& s) { with_float(s, [&]<class T> { arithmetic<negate<T>>(s); }); }},
    {"abs", [](Statement& s) { with_float(s, [&]<class T> { arithmetic<absolute<T>>(s); }); }},
    {"copysign",
     [](Statement& s) { with_float(s, [&]<class T> { compute<with_sign_of<T>>(s); }); }},
};

}  // namespace

std::span<const Decoder> float_decoders() { return kDecoders; }

}  // namespace texc::sim
