// Arithmetic outside a reduction has the bits of the plain program.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "numerics/run.h"
#include "support/arrays.h"
#include "support/expected.h"
#include "support/networks.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string elementwise(DType dtype, const std::string& formula) {
  return fmt::format(
      "placeholder A: {0}[n]\nplaceholder B: {0}[n]\ncompute P[i: n] = A[i] * A[i]\n"
      "compute Y[i: n] = {1}\noutput Y\n",
      to_string(dtype), formula);
}

TEST(Arithmetic, EqualProductsCancelHoweverTheyMeet) {
  for (const DType dtype : {Float32, Float64}) {
    const Array a = make_array(dtype, {9}, "0.1 0.3 0.7 1.1 1.3 1.7 1.9 2.3 2.9");
    for (const char* formula : {"A[i] * A[i] - B[i] * B[i]", "-(A[i] * A[i]) + B[i] * B[i]",
                                "B[i] * B[i] - P[i]", "A[i] * A[i] + 0 * A[i] - B[i] * B[i]",
                                "imag(complex(A[i], P[i]) * complex(B[i], -P[i]))",
                                "sum(A[k] * A[k] - B[k] * B[k], axis=k: 0..n)"}) {
      for (const Array& y : run_both_ways(elementwise(dtype, formula), {a, a}))
        EXPECT_TRUE(arrays_agree(y, make_array(dtype, {9}, "0"))) << formula;
    }
  }
}

TEST(Arithmetic, IsRoundedAtEachStep) {
  const Trial exact{.options = {.target = tested_device()}, .tolerance = Tolerance{}};
  EXPECT_TRUE(matches_interpreter(
      elementwise(Float32, "((A[i] * 0.3 + B[i]) * A[i] - 0.7) * B[i] + P[i] / B[i]"),
      {{"n", 1000}}, exact));
}

TEST(Arithmetic, ACountOverItsOwnSumIsOne) {
  const std::string shares = R"(
placeholder C: float32[n, m]
compute Y[i: n, j: m] = C[i, j] / sum(C[i, k], axis=k: 0..m)
output Y
)";
  constexpr std::int64_t rows = 200;
  constexpr std::int64_t columns = 19;
  Numbers counts(rows * columns);
  Numbers ones(rows * columns);
  for (std::int64_t i = 0; i < rows; ++i) {
    counts[i * columns + i % columns] = static_cast<double>(i + 1);
    ones[i * columns + i % columns] = 1;
  }
  for (const Array& y : run_both_ways(shares, {array_of(Float32, {rows, columns}, counts)}))
    EXPECT_EQ(numbers_in(y), ones);
}

TEST(Arithmetic, ASoftmaxDividesExactly) {
  const Program program = parse_program(R"(
placeholder X: float32[300, 300]
compute peak[i: 300] = max(X[i, k], axis=k: 0..300)
compute E[i: 300, j: 300] = exp(X[i, j] - peak[i])
compute total[i: 300] = sum(E[i, k], axis=k: 0..300)
compute Y[i: 300, j: 300] = E[i, j] / total[i]
output E, total, Y
)");
  const Array x = interpret({}, {Weights()({300, 300}, -30, 30)}, {}).front();
  const std::vector<Array> out =
      run_from_host(build(program.inputs, program.outputs, {.target = tested_device()}), {x});
  for (std::int64_t i = 0; i < x.size(); ++i) {
    ASSERT_EQ(out[2].values<float>()[i],
              out[0].values<float>()[i] / out[1].values<float>()[i / 300]);
  }
}

/// Whether the numbers are the same, down to the sign of a zero.
::testing::AssertionResult are_identical(const Array& actual, const Array& expected) {
  const Numbers a = numbers_in(actual);
  const Numbers b = numbers_in(expected);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == 0 && std::signbit(a[i]) != std::signbit(b[i]))
      return ::testing::AssertionFailure() << "the zero at " << i << " has the wrong sign";
  }
  return arrays_agree(actual, expected);
}

TEST(Arithmetic, FloorDivisionAndRemainderAreThoseOfNumPy) {
  for (const DType dtype : {Float16, BFloat16, Float32, Float64}) {
    const Array a = make_array(dtype, {12}, "7.5 -7.5 7.5  -5    5 0 -0.0  6 -6 inf   1   0");
    const Array b = make_array(dtype, {12}, "  2    2  -2 inf  inf -3   3 -3  3   2   0   0");
    const Array q = make_array(dtype, {12}, "  3   -4  -4  -1    0 -0.0 -0.0 -2 -2 nan inf nan");
    const Array r = make_array(dtype, {12}, "1.5  0.5 -0.5 inf   5 -0.0 0 -0.0 0 nan nan nan");
    for (const Array& y : run_both_ways(elementwise(dtype, "A[i] // B[i]"), {a, b}))
      EXPECT_TRUE(are_identical(y, q)) << to_string(dtype);
    for (const Array& y : run_both_ways(elementwise(dtype, "A[i] % B[i]"), {a, b}))
      EXPECT_TRUE(are_identical(y, r)) << to_string(dtype);
  }
}

TEST(Arithmetic, FloorDivisionAgreesWithTheRemainderWhereTheQuotientRoundsUp) {
  Numbers whole(500);
  for (std::size_t i = 0; i < whole.size(); ++i) whole[i] = static_cast<double>(i) - 250;
  for (const DType dtype : {Float32, Float64}) {
    const std::string rebuilt =
        elementwise(dtype, "round((A[i] // B[i] * B[i] + A[i] % B[i]) * 64)");
    const Array a = array_of(dtype, {500}, whole);
    const Array expected = interpreted(elementwise(dtype, "A[i] * 64"), {a, a});
    for (const char* divisor : {"0.1", "-0.1", "0.2", "0.3"}) {
      for (const Array& y : run_both_ways(rebuilt, {a, make_array(dtype, {500}, divisor)}))
        EXPECT_TRUE(arrays_agree(y, expected)) << divisor;
    }
  }
}

/// Winograd's form would lose the neighbours of the large pixel, and give tiny numbers for zeros.
TEST(Arithmetic, AnIdentityFilterChangesNoPixel) {
  if (tested_device() != Device::Cpu) GTEST_SKIP() << "it is too large for the simulator";
  constexpr std::int64_t channels = 64;
  const Array filter = make_array(Float32, {channels, channels, 3, 3}, "0");
  for (std::int64_t c = 0; c < channels; ++c)
    filter.values<float>()[(c * channels + c) * 9 + 4] = 1;
  const Array image = interpret({}, {Weights()({1, channels, 32, 32})}, {}).front();
  for (float& pixel : image.values<float>()) pixel = std::max(pixel, 0.0F);
  image.values<float>()[11 * 32 + 11] = 1e8;

  const Tensor x = placeholder({1, channels, 32, 32}, Float32, "x");
  const Tensor w = placeholder({channels, channels, 3, 3}, Float32, "w");
  for (const Tensor& weights : {w, constant(filter, "filter")}) {
    const Kernel kernel = build({x, w}, {op("conv", {x, weights}, {{"padding", 1}})});
    EXPECT_TRUE(arrays_agree(kernel.run({image, filter}).front(), image));
  }
}

}  // namespace
}  // namespace texc::test
