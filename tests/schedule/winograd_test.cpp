#include <gtest/gtest.h>

#include <limits>

#include "support/errors.h"
#include "support/networks.h"
#include "support/programs.h"

namespace texc::test {
namespace {

const std::string convolution = R"(
placeholder X: float32[c, h + 2, w + 2]
placeholder W: float32[m, c, 3, 3]
reduce_axis k: 0..c
reduce_axis r: 0..3
reduce_axis s: 0..3
compute Y[o: m, y: h, x: w] = maximum(sum(X[k, y + r, x + s] * W[o, k, r, s], axis=(k, r, s)), -1)
output Y
)";

std::string with(const std::string& program, const std::string& directives) {
  return program + "schedule {\n" + directives + "\n}\n";
}

TEST(Winograd, AgreesAlongOneAxisOrTwoAtAnySize) {
  for (const char* directive : {"winograd Y.y", "winograd Y.x"}) {
    for (const auto& [h, w] : {std::pair(0, 3), {1, 1}, {4, 6}, {5, 7}}) {
      for (const bool dynamic : {false, true}) {
        if (h == 0 && !dynamic) continue;
        EXPECT_TRUE(matches_interpreter(with(convolution, directive),
                                        {{"c", 3}, {"m", 2}, {"h", h}, {"w", w}},
                                        {.dynamic = dynamic}));
      }
    }
  }
}

TEST(Winograd, NeedsNoChannels) {
  const std::string blur = R"(
placeholder X: float64[n + 2]
placeholder W: float64[3]
compute Y[x: n] = sum(W[r] * X[x + r], axis=r: 0..3)
output Y
)";
  EXPECT_TRUE(matches_interpreter(with(blur, "winograd Y.x"), {{"n", 9}}));
}

TEST(Winograd, TapsThatSlideAlongTwoAxesAreTransformedOnce) {
  const std::string text = R"(
placeholder X: int8[12]
placeholder W: int8[3]
compute Y[y: 4, x: 4] = sum(float32(X[y + x + r]) * float32(W[r]), axis=r: 0..3)
compute Z[y: 4, x: 4] = sum(int32(X[y + x + r]) * int32(W[r]), axis=r: 0..3)
output Y, Z
)";
  EXPECT_TRUE(matches_interpreter(with(text, "winograd Y.y\ninteger_winograd Z.y 2"), {}));
}

class SpecialValue : public ::testing::TestWithParam<float> {};

TEST_P(SpecialValue, ReachesJustTheResultsThatThePlainSumGivesIt) {
  const Program program = parse_program(with(convolution, "winograd Y.y"));
  const Kernel kernel = build(program.inputs, program.outputs, {.schedule = program.schedule});
  Weights random;
  for (const std::size_t spoilt : {0, 1}) {
    const std::vector<Array> in = interpret({}, {random({2, 7, 8}), random({3, 2, 3, 3})}, {});
    in[spoilt].values<float>()[19] = GetParam();
    EXPECT_TRUE(arrays_agree(kernel.run({in[0], in[1]})[0],
                             interpret(program.inputs, program.outputs, {in[0], in[1]})[0],
                             rounding_of(Float32)));
  }
}

INSTANTIATE_TEST_SUITE_P(Winograd, SpecialValue,
                         ::testing::Values(std::numeric_limits<float>::infinity(),
                                           -std::numeric_limits<float>::infinity(),
                                           std::numeric_limits<float>::quiet_NaN(), 3e38F));

TEST(Winograd, ALargeValueLeavesOtherWindowsExact) {
  const Program program = parse_program(with(convolution, "winograd Y.y"));
  const Array data = make_array(Float32, {1, 6, 6}, "1");
  data.values<float>()[3 * 6 + 3] = 0x1p40F;
  const Array ones = make_array(Float32, {1, 1, 3, 3}, "1");
  const Array y =
      build(program.inputs, program.outputs, {.schedule = program.schedule}).run({data, ones})[0];
  for (const int outside : {0, 1, 2, 3, 4, 8, 12}) EXPECT_EQ(y.values<float>()[outside], 9);
}

TEST(Winograd, IsRefusedWithTheReason) {
  const auto lowering = [](const std::string& directives) {
    return [=] {
      const Program program = parse_program(with(convolution, directives));
      lower(program.inputs, program.outputs, {.schedule = program.schedule});
    };
  };
  EXPECT_TRUE(refuses(lowering("winograd Y.o"), {"no window of three taps"}));
  EXPECT_TRUE(refuses(lowering("winograd Y.r"), {"not one of its output axes"}));
  EXPECT_TRUE(refuses(lowering("split Y.o 2\nwinograd Y.y"), {"already scheduled"}));
  EXPECT_TRUE(refuses(lowering("winograd Y.x\nwinograd Y.y"), {"not a sum of products"}));
}

}  // namespace
}  // namespace texc::test
