#include <gtest/gtest.h>

#include <cmath>

#include "maths/reference.h"

namespace texc::test {
namespace {

constexpr double promised_ulp = 4;
constexpr std::size_t sample_count = 50'001;  // Odd, so that the last vector is partial.

template <typename T>
void expect_accurate_as(const Function& function, const BuildOptions& options) {
  const Kernel kernel = compile(function, dtype_of<T>(), options);
  for (const auto& arguments : {special_arguments<T>(), random_arguments<T>(sample_count, 1)}) {
    const Worst worst = measure(function, kernel, arguments);
    EXPECT_LE(worst.ulp, promised_ulp) << function.name << " on " << to_string(dtype_of<T>())
                                       << " at " << std::hexfloat << worst.x << ", " << worst.y;
  }
}

void expect_accurate(const Function& function, const BuildOptions& options = {}) {
  expect_accurate_as<float>(function, options);
  expect_accurate_as<double>(function, options);
}

std::vector<float> results_of(const std::string& name, const std::vector<float>& x) {
  const auto n = static_cast<std::int64_t>(x.size());
  std::vector<float> results(x.size());
  compile(function_named(name), Float32)({view(x.data(), {n}), view(x.data(), {n})},
                                         {view(results.data(), {n})});
  return results;
}

TEST(Maths, EachFunctionIsAccurate) {
  for (const Function& function : functions()) expect_accurate(function);
}

#ifdef __x86_64__
TEST(Maths, EachFunctionIsAccurateWithoutFusedMultiplyAdd) {
  for (const Function& function : functions()) expect_accurate(function, {.cpu = "nehalem"});
}
#endif

TEST(Maths, ConstantExponentsKeepTheSpecialCases) {
  for (const double exponent :
       {0.0, 1.0, 2.0, 3.0, 4.0, 5.0, -1.0, -2.0, -3.0, 0.5, -0.5, 1.5, 2.25}) {
    const auto exact = [=](auto x, auto /*unused*/) { return std::pow(x, exponent); };
    expect_accurate({"pow " + std::to_string(exponent),
                     [=](const Expr& x, const Expr&) { return pow(x, exponent); }, exact, exact});
  }
}

TEST(Maths, ExpIsAccurateWhereItsArgumentHasAKnownSign) {
  for (const double factor : {-2.0, 2.0}) {
    const auto exact = [=](auto x, auto /*unused*/) { return std::exp(std::abs(x) * factor); };
    expect_accurate({"exp of abs times " + std::to_string(factor),
                     [=](const Expr& x, const Expr&) { return exp(abs(x) * factor); }, exact,
                     exact});
  }
}

TEST(Maths, ExpBesideAConstantIsAccurate) {
  for (const double offset : {1.0, 0x1p-50, 0x1p-140, 0x1p50}) {
    const auto rising = [=](auto x, auto /*unused*/) { return std::exp(x) + offset; };
    const auto falling = [=](auto x, auto /*unused*/) { return -offset - std::exp(-x); };
    expect_accurate({"exp plus a constant",
                     [=](const Expr& x, const Expr&) { return exp(x) + offset; }, rising, rising});
    expect_accurate({"a constant less exp",
                     [=](const Expr& x, const Expr&) { return -offset - exp(-x); }, falling,
                     falling});
  }
}

TEST(Maths, LandmarksAreExact) {
  using Floats = std::vector<float>;
  EXPECT_EQ(results_of("exp", {0, -200}), Floats({1, 0}));
  EXPECT_EQ(results_of("exp2", {0, 10, 127, -149}), Floats({1, 1024, 0x1p127F, 0x1p-149F}));
  EXPECT_EQ(results_of("log2", {1, 1024, 0x1p-149F}), Floats({0, 10, -149}));
  EXPECT_EQ(results_of("log10", {1, 10, 100, 1e3, 1e6, 1e10}), Floats({0, 1, 2, 3, 6, 10}));
  EXPECT_EQ(results_of("pow", {0, 1, 2, 4}), Floats({1, 1, 4, 256}));
  EXPECT_EQ(results_of("cos", {0}), Floats({1}));
  EXPECT_EQ(results_of("cosh", {0}), Floats({1}));
  EXPECT_EQ(results_of("erf", {5, -5, 1e30}), Floats({1, -1, 1}));
  EXPECT_EQ(results_of("tanh", {10, -10, 1e30}), Floats({1, -1, 1}));
  EXPECT_EQ(results_of("sigmoid", {0, 20, -200}), Floats({0.5, 1, 0}));
}

TEST(Maths, BoundedFunctionsNeverExceedOne) {
  std::vector<float> x(100'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) * 2e-4F;
  for (const char* name : {"erf", "tanh", "sigmoid", "sin", "cos"}) {
    for (const float result : results_of(name, x)) ASSERT_LE(std::abs(result), 1) << name;
  }
}

TEST(Maths, AHugeAngleLeavesOtherLanesAlone) {
  std::vector<float> x(4096);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) * 0.37F;
  const std::vector<float> alone = results_of("sin", x);
  for (std::size_t i = 0; i < x.size(); i += 4) x[i] = 1e30F;
  const std::vector<float> mixed = results_of("sin", x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_EQ(mixed[i], i % 4 == 0 ? std::sin(1e30F) : alone[i]) << i;
  }
}

}  // namespace
}  // namespace texc::test
