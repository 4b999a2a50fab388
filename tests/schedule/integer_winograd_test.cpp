#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

constexpr const char* padded =
    "select(y + r >= 1 and x + s >= 1, int32(X[k, y + r - 1, x + s - 1]) - 3, 0)";

std::string convolution(int channels, const std::string& directive,
                        const std::string& data = padded) {
  return fmt::format(R"(placeholder X: uint8[{0}, h + 2, w + 2]
placeholder W: int8[m, {0}, 3, 3]
compute Y[o: m, y: h, x: w] = sum({1} * int32(W[o, k, r, s]), axis=(k: 0..{0}, r: 0..3, s: 0..3)) + 7
output Y
schedule {{ {2} }}
)",
                     channels, data, directive);
}

TEST(IntegerWinograd, AgreesAlongOneAxisOrTwoAtAnySize) {
  for (const char* loop : {"Y.y", "Y.x"}) {
    for (const int results : {2, 3, 4}) {
      const std::string text = convolution(5, fmt::format("integer_winograd {} {}", loop, results));
      EXPECT_TRUE(matches_interpreter(text, {{"m", 2}, {"h", 12}, {"w", 7}})) << text;
      for (const int h : {0, 1, 5})
        EXPECT_TRUE(matches_interpreter(text, {{"m", 2}, {"h", h}, {"w", 6}}, {.dynamic = true}))
            << text;
    }
  }
}

TEST(IntegerWinograd, NeedsNoChannelsAndTakesTapsEitherWay) {
  EXPECT_TRUE(matches_interpreter(R"(placeholder X: int8[n + 2]
placeholder W: uint8[3]
compute Y[x: n] = sum(int64(W[r]) * int64(X[x + 2 - r]), axis=r: 0..3)
output Y
schedule { integer_winograd Y.x 4 })",
                                  {{"n", 9}}));
}

/// The most channels whose sums leave two bits of `int32` to spare.
constexpr int most_channels = (1 << 29) / (9 * 255 * 128);

TEST(IntegerWinograd, IsExactForEachPatternOfExtremes) {
  const Program program = parse_program(
      convolution(most_channels, "integer_winograd Y.y 4", "int32(X[k, y + r, x + s])"));
  const Kernel kernel = build(program.inputs, program.outputs, {.schedule = program.schedule});
  const Array weights = make_array(Int8, {1, most_channels, 3, 3}, "-128");
  // Each row of a transform is largest on such a pattern of signs, along both axes.
  for (unsigned signs = 0; signs < 64; ++signs) {
    const Array data = make_array(UInt8, {most_channels, 6, 6}, "0");
    for (unsigned i = 0; i < most_channels * 36U; ++i)
      data.values<std::uint8_t>()[i] =
          (((signs >> i % 6) ^ (signs >> i / 6 % 6)) & 1) == 0 ? 255 : 0;
    const Array y = kernel.run({data, weights})[0];
    for (int place = 0; place < 16; ++place) {
      int window = 0;
      for (int tap = 0; tap < 9; ++tap)
        window += data.values<std::uint8_t>()[(place / 4 + tap / 3) * 6 + place % 4 + tap % 3];
      EXPECT_EQ(y.values<std::int32_t>()[place], window * -128 * most_channels + 7) << signs;
    }
  }
}

TEST(IntegerWinograd, IsRefusedWhereItWouldNotBeExact) {
  const auto is_refused = [](const std::string& text, const std::string& reason) {
    const auto lowering = [&] {
      const Program program = parse_program(text);
      lower(program.inputs, program.outputs, {.schedule = program.schedule});
    };
    return refuses(lowering, {reason});
  };
  EXPECT_TRUE(is_refused(
      convolution(most_channels + 1, "integer_winograd Y.y 2", "int32(X[k, y + r, x + s])"),
      "a bit to spare"));
  EXPECT_TRUE(is_refused(
      convolution(4, "integer_winograd Y.y 4", "(int32(X[k, y + r, x + s]) * 2)"), "too wide"));
  EXPECT_TRUE(is_refused(convolution(4, "integer_winograd Y.y 5"), "from 2 to 4"));
  EXPECT_TRUE(is_refused(convolution(4, "integer_winograd Y.o 2"), "no window of three taps"));
  EXPECT_TRUE(is_refused(convolution(4, "integer_winograd Y.r 2"), "not one of its output axes"));
  EXPECT_TRUE(
      is_refused(convolution(4, "split Y.o 2\ninteger_winograd Y.y 2"), "already scheduled"));
}

}  // namespace
}  // namespace texc::test
