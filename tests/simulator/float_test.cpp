// Float instructions, conversions and NVIDIA's maths library, against the host.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "simulator/expressions.h"

namespace texc::sim {
namespace {

using SimulatedFloats = KernelTest;

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN(),  Limits::infinity(), -Limits::infinity(),
                           Limits::max(),        Limits::min(),      -Limits::denorm_min(),
                           1 + Limits::epsilon()};
  for (const double value : {0.0, -0.0, 0.5, 1.0, -1.0, -1.5, 2.5, 3.0, 0.1, -0.7, 1e-5, 10.3,
                             -41.0, 300.0, 123456.7, -3e9, 5e9, 1e19, 1e30})
    values.push_back(static_cast<T>(value));
  return values;
}

template <class T>
bool identical(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// CUDA documents errors of up to 4 units in the last place, and the host has its own. They may
/// take the largest number to infinity.
template <class T>
bool close(T a, T b) {
  using Limits = std::numeric_limits<T>;
  if (b == Limits::max()) a = std::min(a, b);
  return identical(a, b) ||
         (std::isfinite(b) &&
          std::abs(a - b) <= 6 * std::max(Limits::epsilon() * std::abs(b), Limits::denorm_min()));
}

template <class T>
void compare_exact_operations() {
  using R = T;
  using std::ceil, std::copysign, std::fabs, std::floor, std::fma, std::fmod, std::isinf,
      std::isnan, std::remainder, std::rint, std::round, std::sqrt, std::trunc;
  compare<R, T>({TEXC_BOTH(a + b),
                 TEXC_BOTH(a - b),
                 TEXC_BOTH(a * b),
                 TEXC_BOTH(a / b),
                 TEXC_BOTH(1 / a),
                 TEXC_BOTH(-a),
                 TEXC_BOTH(fma(a, b, -a)),
                 TEXC_BOTH(sqrt(a)),
                 TEXC_BOTH(fabs(a)),
                 TEXC_BOTH(copysign(a, b)),
                 TEXC_BOTH(floor(a)),
                 TEXC_BOTH(ceil(a)),
                 TEXC_BOTH(trunc(a)),
                 TEXC_BOTH(rint(a)),
                 TEXC_BOTH(round(a)),
                 TEXC_BOTH(fmod(a, b)),
                 TEXC_BOTH(remainder(a, b)),
                 TEXC_BOTH(float(a)),
                 TEXC_BOTH(isnan(a) + 2 * isinf(b)),
                 TEXC_BOTH((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * !(a > b) +
                           32 * !(a >= b))},
                edge_values<T>(), identical<T>);
}

TEST_F(SimulatedFloats, AreExactWhereIeeeSaysSo) {
  compare_exact_operations<float>();
  compare_exact_operations<double>();
}

template <class T>
void compare_library(int architecture) {
  using R = T;
  using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::cbrt,
      std::cos, std::cosh, std::erf, std::erfc, std::exp, std::exp2, std::expm1, std::hypot,
      std::log, std::log10, std::log1p, std::log2, std::pow, std::sin, std::sinh, std::tan,
      std::tanh;
  compare<R, T>({TEXC_BOTH(exp(a)),      TEXC_BOTH(exp2(a)),
                 TEXC_BOTH(expm1(a)),    TEXC_BOTH(log(a)),
                 TEXC_BOTH(log2(a)),     TEXC_BOTH(log10(a)),
                 TEXC_BOTH(log1p(a)),    TEXC_BOTH(pow(a, b)),
                 TEXC_BOTH(sin(a)),      TEXC_BOTH(cos(b)),
                 TEXC_BOTH(tan(a * b)),  TEXC_BOTH(asin(a)),
                 TEXC_BOTH(acos(a)),     TEXC_BOTH(atan(a)),
                 TEXC_BOTH(atan2(a, b)), TEXC_BOTH(sinh(a)),
                 TEXC_BOTH(cosh(a)),     TEXC_BOTH(tanh(a)),
                 TEXC_BOTH(asinh(a)),    TEXC_BOTH(acosh(a)),
                 TEXC_BOTH(atanh(a)),    TEXC_BOTH(erf(a)),
                 TEXC_BOTH(erfc(a)),     TEXC_BOTH(cbrt(a)),
                 TEXC_BOTH(hypot(a, b)), {"rsqrt(a)", [](T a, T) { return 1 / std::sqrt(a); }}},
                edge_values<T>(), close<T>, architecture);
}

TEST_F(SimulatedFloats, RunTheMathsLibraryForEachArchitecture) {
  set("TEXC_SIM_ARCH", "sm_120");
  for (const int architecture : {75, 90, 120}) {
    compare_library<float>(architecture);
    compare_library<double>(architecture);
  }
}

TEST_F(SimulatedFloats, HonourTheirModifiers) {
  using T = float;
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  // A product of two floats is exact as a double.
  static constexpr auto kProductTowards = [](T a, T b, T limit) {
    const double exact = double{a} * b;
    const T nearest = a * b;
    return (limit < 0 ? nearest > exact : nearest < exact) ? std::nextafter(nearest, limit)
                                                           : nearest;
  };
  static constexpr auto kFlush = [](T a) {
    return std::isnormal(a) || !std::isfinite(a) ? a : a * 0;
  };
  compare<T, T>(
      {{"__fmul_rd(a, b)", [](T a, T b) { return kProductTowards(a, b, -kInfinity); }},
       {"__fmul_ru(a, b)", [](T a, T b) { return kProductTowards(a, b, kInfinity); }},
       {"__fmul_rz(fabsf(a), fabsf(b))",
        [](T a, T b) { return kProductTowards(std::abs(a), std::abs(b), -kInfinity); }},
       {ptx("add.ftz.f32 %0, %1, %2", "fff"),
        [](T a, T b) { return kFlush(kFlush(a) + kFlush(b)); }},
       {ptx("add.sat.f32 %0, %1, %2", "fff"),
        [](T a, T b) { return a + b > 0 ? std::fmin(a + b, T{1}) : 0; }},
       {"fminf(a, b)", [](T a, T b) { return a == 0 && b == 0 ? -(-a - b) : std::fmin(a, b); }},
       {ptx("max.NaN.f32 %0, %1, %2", "fff"),
        [](T a, T b) {
          return std::isunordered(a, b) ? kNan : a == 0 && b == 0 ? a + b : std::fmax(a, b);
        }}},
      edge_values<T>(), identical<T>);
}

template <class To, class T>
long long saturate(T a, T /*b*/) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(a))
    return sizeof(T) == 8 || sizeof(To) == 8 ? static_cast<To>(1ULL << (8 * sizeof(To) - 1)) : 0;
  return a >= static_cast<T>(Limits::max()) ? Limits::max()
         : a <= Limits::min()               ? Limits::min()
                                            : static_cast<To>(a);
}

TEST_F(SimulatedFloats, SaturateOnTheWayToIntegers) {
  compare<long long, float>(
      {{"__float2int_rz(a)", saturate<int>},
       {"__float2uint_rz(a)", saturate<unsigned>},
       {"__float2ll_rz(a)", saturate<long long>},
       {"__float2ull_rz(a)", saturate<unsigned long long>},
       {"__float2int_rn(a)", [](float a, float b) { return saturate<int>(std::rint(a), b); }},
       {"__float2int_rd(a)", [](float a, float b) { return saturate<int>(std::floor(a), b); }},
       {ptx("cvt.rzi.s8.f32 %0, %1", "lf"), saturate<std::int8_t>}},
      edge_values<float>(), std::equal_to<>{});
  compare<long long, double>(
      {{"__double2int_rz(a)", saturate<int>}, {"__double2ull_rz(a)", saturate<unsigned long long>}},
      edge_values<double>(), std::equal_to<>{});
}

TEST_F(SimulatedFloats, RoundIntegersOnce) {
  using R = double;
  using T = long long;
  using U = unsigned long long;
  compare<R, T>(
      {TEXC_BOTH(float(a + b)), TEXC_BOTH(double(a + b)), TEXC_BOTH(float(U(a))),
       TEXC_BOTH(double(U(a))), TEXC_BOTH(float(int(a))), TEXC_BOTH(float(short(a)))},
      {0, 1, -1, 3, 1 << 24, 1LL << 36, 1LL << 53, 1LL << 60, -(1LL << 60), (1LL << 62) - 1},
      identical<R>);
}

/// `significant` bits of `value`, rounded to even, in a format whose least exponent is `least`.
double rounded(double value, int significant, int least, double largest) {
  if (!std::isfinite(value) || value == 0) return value;
  const int unit = std::max(std::ilogb(value), least) - significant + 1;
  const double result = std::ldexp(std::rint(std::ldexp(value, -unit)), unit);
  return std::abs(result) > largest ? result * HUGE_VAL : result;
}

TEST_F(SimulatedFloats, RoundToSixteenBits) {
  std::vector<float> values = edge_values<float>();
  values.insert(values.end(), {65504, 15.9F, 16, 0x1p-11F, 0x3p-11F, 0x1p-8F, 0x3p-8F, 0x1p-25F,
                               0x3p-25F, 0x1p-14F, 1e-39F});
  const auto through = [](const std::string& instructions) {
    return ptx("{ .reg .b16 h, g; .reg .f32 s; .reg .b32 p; add.f32 s, %1, %2; " + instructions +
                   "; } mov.b32 %0, %0",
               "fff");
  };
  const auto half = [](float a, float b) {
    return static_cast<float>(rounded(a + b, 11, -14, 65504));
  };
  const auto brain = [](float a, float b) {
    return static_cast<float>(rounded(a + b, 8, -126, 0x1.fep127));
  };
  compare<float, float>(
      {{through("cvt.rn.f16.f32 h, s; cvt.f32.f16 %0, h"), half},
       {through("cvt.rn.f16x2.f32 p, s, %1; mov.b32 {g, h}, p; cvt.f32.f16 %0, h"), half},
       {through("cvt.rn.bf16.f32 h, s; mov.b32 %0, {0, h}"), brain},
       {through("cvt.rn.bf16x2.f32 p, %1, s; mov.b32 {h, g}, p; mov.b32 %0, {0, h}"), brain},
       {through("cvt.rz.bf16.f32 h, s; mov.b32 %0, {0, h}"),
        [](float a, float b) {
          return std::bit_cast<float>(std::bit_cast<unsigned>(a + b) & 0xffff0000);
        }}},
      values, identical<float>);
}

TEST_F(SimulatedFloats, RoundToTf32WithTiesAwayFromZero) {
  std::vector<float> values = edge_values<float>();
  values.insert(values.end(), {1 + 0x1p-11F, -1 - 0x1p-11F, 1 + 0x3p-11F, 1 + 0x1p-12F, 1e-39F});
  compare<float, float>(
      {{ptx("{ .reg .b32 t; cvt.rna.tf32.f32 t, %1; mov.b32 %0, t; } mov.b32 %0, %0", "ff"),
        [](float a, float) {
          if (!std::isfinite(a) || a == 0) return a;
          const int unit = std::max(std::ilogb(a), -126) - 10;
          return std::ldexp(std::round(std::ldexp(a, -unit)), unit);
        }}},
      values, identical<float>);
}

TEST_F(SimulatedFloats, AreAddedAtomically) {
  const Buffer<float> singles(2, 0);
  const Buffer<double> sum(1, 0);
  const Buffer<unsigned short> half(1, 0);
  check(kernel("float* f, double* d, unsigned short* h", R"(
    atomicAdd(f, t * 0.5f);
    atomicAdd(f + 1, 1e-40f);
    atomicAdd(d, t + 0x1p-40);
    asm volatile("red.add.noftz.f16 [%0], %1;" :: "l"(h), "h"((unsigned short)0x3c00));)")
            .run(blocks_of(2, 32), singles, sum, half));
  EXPECT_EQ(singles.read(), (std::vector<float>{496, 0}));
  EXPECT_EQ(sum.read()[0], 992 + 0x1p-34);
  EXPECT_EQ(half.read()[0], 0x5400);
}

}  // namespace
}  // namespace texc::sim
