// Slopes that are finite, at operands where a careless rule overflows, underflows or divides by 0.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "support/arrays.h"
#include "support/cuda.h"
#include "support/expected.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

/// Whether the sum of Y, differentiated `order` times with respect to the vector X, gives
/// `expected` at `x`, in the interpreter and compiled.
::testing::AssertionResult has_slopes(std::string_view statements, const Numbers& x,
                                      const Numbers& expected, DType dtype = Float32,
                                      int order = 1) {
  Program p = parse_program(fmt::format("placeholder X: {}[n]\nreduce_axis k: 0..n\n{}\noutput Y",
                                        to_string(dtype), statements));
  for (int i = 0; i < order; ++i) p.outputs = gradient(p.outputs, p.inputs);
  const Array input = array_of(dtype, {std::ssize(x)}, x);
  const Array wanted = array_of(dtype, {std::ssize(x)}, expected);
  const Tolerance tolerance{dtype == Float32 ? 1e-5 : 1e-12, 0};
  const Kernel kernel = build(p.inputs, p.outputs, {.target = tested_device()});
  auto result = arrays_agree(interpret(p.inputs, p.outputs, {input})[0], wanted, tolerance);
  if (result) result = arrays_agree(run_from_host(kernel, {input})[0], wanted, tolerance);
  return result << " in " << statements;
}

std::string scalar(std::string_view value) { return fmt::format("compute Y[] = {}", value); }

TEST(ExtremeSlopes, Division) {
  EXPECT_TRUE(has_slopes(scalar("X[0] / X[1] * 1e20"), {1e30, 1e30}, {1e-10, -1e-10}));
  EXPECT_TRUE(has_slopes(scalar("X[0] / X[1] * 1e-20"), {1e-30, 1e-30}, {1e10, -1e10}));
  const char* shared = "compute Y[i: n - 1] = X[i + 1] / X[0]";
  EXPECT_TRUE(has_slopes(shared, {1e20, 3e38, 3e38}, {-0.06, 1e-20, 1e-20}));
  EXPECT_TRUE(has_slopes(shared, {1e-40, 0}, {0, INFINITY}));
}

TEST(ExtremeSlopes, Atan2) {
  const std::string angle = scalar("atan2(X[0], X[1])");
  EXPECT_TRUE(has_slopes(angle, {0, 0}, {0, 0}));
  EXPECT_TRUE(has_slopes(angle, {INFINITY, 1}, {0, 0}));
  EXPECT_TRUE(has_slopes(angle, {3e-30, 4e-30}, {1.6e29, -1.2e29}));
  EXPECT_TRUE(has_slopes(angle, {3e30, 4e30}, {1.6e-31, -1.2e-31}));
  EXPECT_TRUE(has_slopes(angle, {3e300, 4e300}, {1.6e-301, -1.2e-301}, Float64));
}

TEST(ExtremeSlopes, PowersAndLogarithms) {
  const std::string power = scalar("pow(X[0], X[1])");
  using std::numbers::ln2;
  EXPECT_TRUE(has_slopes(power, {0x1p-140, 0}, {0, -140 * ln2}));
  EXPECT_TRUE(has_slopes(power, {0x1p-128, 0x1p-7}, {0x1p120, -64 * ln2}));
  EXPECT_TRUE(has_slopes(power, {INFINITY, -1}, {0, 0}));
  EXPECT_TRUE(has_slopes(scalar("pow(X[0], 33554432.0)"), {-1}, {-0x1p25}));
  EXPECT_TRUE(has_slopes(scalar("log(X[0]) * 0.0001"), {0x1p-130}, {0x1p130 * 1e-4}));
  EXPECT_TRUE(has_slopes(scalar("X[0] * rsqrt(X[1])"), {1e30, 1e36}, {1e-18, -5e-25}));
  EXPECT_TRUE(has_slopes(scalar("X[0] * rsqrt(X[1])"), {1e-30, 1e-36}, {1e18, -5e23}));
}

/// A reduction, one over a range from data, and a scatter.
const std::vector<std::string> products{
    scalar("prod(X[k], axis=k)"),
    "compute E[] = n + int64(X[0] < -inf)\n" + scalar("prod(X[p], axis=p: 0..E[])"),
    "compute I[i: 1] = trunc(sign(X[0])) * 0 + 1\nscatter Y[k // n] = prod(X[k], axis=k, "
    "initial=I)"};

TEST(ExtremeSlopes, Products) {
  for (const std::string& product : products) {
    EXPECT_TRUE(has_slopes(product, {1e30, 1e20, -1e-30, 1e-20}, {-1e-30, -1e-20, 1e30, -1e20}));
    EXPECT_TRUE(has_slopes(product, {1e-300, -1e-200}, {-1e-200, 1e-300}, Float64));
    EXPECT_TRUE(has_slopes(product, {1e300, 1e200, 0}, {0, 0, INFINITY}, Float64));
    EXPECT_TRUE(has_slopes(product, {2, -INFINITY, 3}, {-INFINITY, 6, -INFINITY}));
    EXPECT_TRUE(has_slopes(product, {2, NAN}, {NAN, 2}));
    EXPECT_TRUE(has_slopes(product, {2, 0, 4}, {0, 8, 0}));
    EXPECT_TRUE(has_slopes(product, {0, 0, 4}, {0, 0, 0}));
  }
}

TEST(ExtremeSlopes, HigherDerivativesOfProductsWithZeros) {
  EXPECT_TRUE(has_slopes(products[0], {2, 0, 4}, {4, 6, 2}, Float64, 2));
  EXPECT_TRUE(has_slopes(products[2], {0, 0, 4}, {4, 4, 0}, Float32, 2));
  EXPECT_TRUE(has_slopes(products[0], {0, 0, 0, 5}, {10, 10, 10, 0}, Float32, 3));
}

TEST(ExtremeSlopes, RunningProducts) {
  const char* last = "let P = cumprod(X)\ncompute Y[] = P[n - 1]";
  EXPECT_TRUE(has_slopes("let Y = cumprod(X)", {2, 0, 4}, {1, 10, 0}));
  EXPECT_TRUE(has_slopes(last, {1e-30, 1e-20, 1e30, 1e20}, {1e30, 1e20, 1e-30, 1e-20}));
  EXPECT_TRUE(has_slopes(last, {1e300, 1, 1e-300, 1e-200}, {0, 1e-200, 1e100, 1}, Float64));
}

}  // namespace
}  // namespace texc::test
