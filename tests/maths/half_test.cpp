#include "base/half.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "maths/reference.h"

namespace texc::test {
namespace {

using Bits = std::vector<std::uint16_t>;

struct Variant {
  DType dtype;
  std::string cpu;
};

std::vector<Variant> variants() {
  return {{Float16, ""},
#ifdef __x86_64__
          {Float16, "nehalem"},  // It cannot convert in hardware.
#endif
          {BFloat16, ""}};
}

Bits every_half() {
  Bits bits(1U << 16U);
  std::iota(bits.begin(), bits.end(), 0);
  return bits;
}

template <typename To, typename From>
std::vector<To> run(std::function<Expr(const Expr&, const Expr&)> body, const std::string& cpu,
                    DType from, const std::vector<From>& x, const std::vector<From>& y) {
  const auto n = static_cast<std::int64_t>(x.size());
  const Kernel kernel = compile({.apply = std::move(body)}, from, {.cpu = cpu});
  const Array result = kernel.run({View(x.data(), from, {n}), View(y.data(), from, {n})}).front();
  const auto* first = static_cast<const To*>(result.data());
  return {first, first + n};
}

template <typename To, typename From>
std::vector<To> convert(const std::vector<From>& x, DType from, DType to, const std::string& cpu) {
  return run<To>([to](const Expr& a, const Expr&) { return cast(a, to); }, cpu, from, x, x);
}

bool rounds_to(DType dtype, double exact, std::uint16_t bits) {
  if (std::isnan(exact)) return std::isnan(decode_half(dtype, bits));
  return bits == encode_half(dtype, exact);
}

/// Each half value, the tie above it, and the nearest numbers on either side of that tie.
template <typename T>
void expect_narrowing_from(const Variant& to) {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  std::vector<T> x = {std::numeric_limits<T>::max(), std::numeric_limits<T>::denorm_min()};
  for (const std::uint16_t bits : every_half()) {
    const double value = decode_half(to.dtype, bits);
    double step = decode_half(to.dtype, bits + 1) - value;
    if (std::isinf(step)) step = value - decode_half(to.dtype, bits - 1);
    const auto tie = static_cast<T>(value + step / 2);
    x.insert(x.end(), {static_cast<T>(value), tie, std::nextafter(tie, infinity),
                       std::nextafter(tie, -infinity)});
  }
  // NaNs whose payload would round to infinity, or carry into the sign.
  for (const std::uint32_t nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    x.push_back(std::bit_cast<float>(nan));
  }
  const Bits results = convert<std::uint16_t>(x, dtype_of<T>(), to.dtype, to.cpu);
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_TRUE(rounds_to(to.dtype, x[i], results[i])) << to_string(to.dtype) << " " << x[i];
  }
}

TEST(Half, WideningIsExact) {
  for (const auto& [dtype, cpu] : variants()) {
    const auto results = convert<double>(every_half(), dtype, Float64, cpu);
    for (const std::uint16_t bits : every_half()) {
      const double exact = decode_half(dtype, bits);
      ASSERT_TRUE(std::isnan(exact) || results[bits] == exact) << bits;
      ASSERT_TRUE(rounds_to(dtype, results[bits], bits)) << bits;
    }
  }
}

TEST(Half, FloatsRoundOnceToEven) {
  for (const Variant& variant : variants()) {
    expect_narrowing_from<float>(variant);
    expect_narrowing_from<double>(variant);
  }
}

TEST(Half, WideIntegersRoundOnceToEven) {
  for (const int power : {26, 30, 53, 62}) {
    const std::int64_t base = std::int64_t{1} << power;
    const std::int64_t step = base >> 7;
    const std::int64_t tie = base + step / 2;
    const std::vector<std::int64_t> x = {tie, tie + 1, tie + step - 1, tie + step, -tie, -tie - 1};
    const std::vector<std::int64_t> rounded = {base,  base + step, base + step, base + 2 * step,
                                               -base, -base - step};
    Bits expected;
    for (const auto value : rounded)
      expected.push_back(encode_half(BFloat16, static_cast<double>(value)));
    EXPECT_EQ(convert<std::uint16_t>(x, Int64, BFloat16, ""), expected) << power;
    if (power > 30) continue;
    const std::vector<std::int32_t> narrow(x.begin(), x.end());
    EXPECT_EQ(convert<std::uint16_t>(narrow, Int32, BFloat16, ""), expected) << power;
  }
  const std::vector<std::uint64_t> greatest = {std::numeric_limits<std::uint64_t>::max()};
  EXPECT_EQ(convert<std::uint16_t>(greatest, UInt64, BFloat16, "")[0],
            encode_half(BFloat16, 0x1p64));
}

TEST(Half, CastsToIntegersSaturate) {
  for (const auto& [dtype, cpu] : variants()) {
    Bits x;
    for (const double value : {-2.75, 1000.0, -1000.0, std::nan("")})
      x.push_back(encode_half(dtype, value));
    EXPECT_EQ(convert<std::int8_t>(x, dtype, Int8, cpu),
              std::vector<std::int8_t>({-2, 127, -128, 0}));
  }
}

TEST(Half, ArithmeticIsCorrectlyRounded) {
  const auto both = [](const char* name, auto f) { return Function{name, f, f}; };
  const std::vector<Function> operations = {
      both("+", [](const auto& a, const auto& b) { return a + b; }),
      both("-", [](const auto& a, const auto& b) { return a - b; }),
      both("*", [](const auto& a, const auto& b) { return a * b; }),
      both("/", [](const auto& a, const auto& b) { return a / b; }),
      both("+ 3", [](const auto& a, const auto& /*unused*/) { return a + 3; }),
      {"-abs", [](const auto& a, const auto&) { return -abs(a); },
       [](double a, double) { return -std::abs(a); }},
      {"sqrt", [](const auto& a, const auto&) { return sqrt(a); },
       [](double a, double) { return std::sqrt(a); }},
      {"<", [](const auto& a, const auto& b) { return select(a < b, a, -b); },
       [](double a, double b) { return a < b ? a : -b; }},
  };
  const Bits x = every_half();
  Bits y = x;
  for (std::uint16_t& bits : y) bits *= 40503U;  // An odd factor shuffles them.
  for (const auto& [dtype, cpu] : variants()) {
    for (const Function& operation : operations) {
      const Bits results = run<std::uint16_t>(operation.apply, cpu, dtype, x, y);
      for (const std::uint16_t i : x) {
        const double exact = operation.in_double(decode_half(dtype, i), decode_half(dtype, y[i]));
        ASSERT_TRUE(rounds_to(dtype, exact, results[i])) << operation.name << " at " << i;
      }
    }
  }
}

TEST(Half, FunctionsRoundTheirFloat32Result) {
  const Bits x = every_half();
  for (const auto& [dtype, cpu] : variants()) {
    for (const char* name : {"exp", "sigmoid", "sin", "rsqrt"}) {
      const Function& function = function_named(name);
      const Bits results = run<std::uint16_t>(function.apply, cpu, dtype, x, x);
      for (const std::uint16_t i : x) {
        const double exact = function.in_double(decode_half(dtype, i), 0);
        constexpr double float32_error = 0x1p-21;
        ASSERT_TRUE(rounds_to(dtype, exact * (1 - float32_error), results[i]) ||
                    rounds_to(dtype, exact * (1 + float32_error), results[i]))
            << name << " at " << i;
      }
    }
  }
}

}  // namespace
}  // namespace texc::test
