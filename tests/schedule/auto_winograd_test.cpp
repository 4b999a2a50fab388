// The automatic schedule of convolutions whose weights are inputs.

#include <gtest/gtest.h>

#include <limits>

#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

const std::string planes = R"(
placeholder X: float32[batch, c, h, w]
placeholder W: float32[m, c, 3, 3]
compute P[b: batch, k: c, y: h + 2, x: w + 2] = select(
    y >= 1 and y <= h and x >= 1 and x <= w, X[b, k, y - 1, x - 1], 0)
compute Y[b: batch, o: m, y: h, x: w] = maximum(
    sum(P[b, k, y + r, x + s] * W[o, k, r, s], axis=(k: 0..c, r: 0..3, s: 0..3)), -1)
output Y
)";

std::string schedule_of(const std::string& text, const Sizes& sizes) {
  const Program program = parse_program(text);
  return lower(program.inputs, program.outputs, {.sizes = sizes, .threads = 2}, Form::Schedule);
}

/// The schedule for large sizes serves small ones, which the interpreter gets through quickly.
void expect_winograd(const std::string& text, const Sizes& large, const Sizes& small,
                     bool dynamic = false) {
  const std::string schedule = schedule_of(text, large);
  EXPECT_TRUE(mentions(schedule, {"winograd"}));
  EXPECT_TRUE(matches_interpreter(text + schedule, small, {.dynamic = dynamic})) << schedule;
}

Sizes of_planes(std::int64_t batch, std::int64_t c, std::int64_t m, std::int64_t side) {
  return {{"batch", batch}, {"c", c}, {"m", m}, {"h", side}, {"w", side + 1}};
}

TEST(AutoWinograd, AgreesWithMoreDataOrMoreWeights) {
  expect_winograd(planes, of_planes(1, 64, 64, 56), of_planes(2, 9, 19, 7));
  expect_winograd(planes, of_planes(1, 256, 256, 14), of_planes(2, 9, 19, 7));
  expect_winograd(planes, of_planes(64, 128, 128, 7), of_planes(5, 9, 19, 4));
}

TEST(AutoWinograd, AgreesWithASymbolicBatch) {
  for (const std::int64_t side : {14, 56}) {
    Sizes large = of_planes(1, 256, 256, side);
    large.erase("batch");
    expect_winograd(planes, large, of_planes(3, 9, 19, 7), true);
  }
}

TEST(AutoWinograd, SymbolicSizesChooseInEachCall) {
  EXPECT_TRUE(mentions(schedule_of(planes, {}), {"specialize", "winograd"}));
  for (const Sizes& sizes : {of_planes(1, 49, 50, 11), of_planes(2, 3, 5, 4)})
    EXPECT_TRUE(matches_interpreter(planes, sizes, {.dynamic = true}));
}

TEST(AutoWinograd, AgreesWithChannelsLastAndTapsThatRunBackwards) {
  expect_winograd(R"(
placeholder X: float64[h + 2, w + 2, c]
placeholder W: float64[3, 3, c, m]
compute Y[y: h, x: w, o: m] = sum(
    W[r, s, k, o] * X[y + 2 - r, x + 2 - s, k], axis=(r: 0..3, s: 0..3, k: 0..c))
output Y
)",
                  {{"c", 96}, {"m", 96}, {"h", 40}, {"w", 40}},
                  {{"c", 5}, {"m", 11}, {"h", 6}, {"w", 9}});
}

TEST(AutoWinograd, AgreesInOneDimensionAndInThree) {
  expect_winograd(R"(
placeholder X: float32[c, w + 2]
placeholder W: float32[m, c, 3]
compute Y[o: m, x: w] = sum(X[k, x + s] * W[o, k, s], axis=(k: 0..c, s: 0..3))
output Y
)",
                  {{"c", 512}, {"m", 512}, {"w", 4000}}, {{"c", 7}, {"m", 19}, {"w", 131}});
  expect_winograd(R"(
placeholder X: float32[c, n + 2, n + 2, n + 2]
placeholder W: float32[m, c, 3, 3, 3]
compute Y[o: m, z: n, y: n, x: n] = sum(
    X[k, z + q, y + r, x + s] * W[o, k, q, r, s], axis=(k: 0..c, q: 0..3, r: 0..3, s: 0..3))
output Y
)",
                  {{"c", 64}, {"m", 64}, {"n", 16}}, {{"c", 3}, {"m", 17}, {"n", 5}});
}

TEST(AutoWinograd, AnInfinityTakesThePlainForm) {
  const Program program = parse_program(planes + schedule_of(planes, of_planes(1, 64, 64, 56)));
  const Array x = make_array(Float32, {1, 3, 5, 6}, "1");
  const Array w = make_array(Float32, {18, 3, 3, 3}, "2");
  x.values<float>()[40] = std::numeric_limits<float>::infinity();
  const Kernel kernel = build(program.inputs, program.outputs, {.schedule = program.schedule});
  EXPECT_TRUE(arrays_agree(kernel.run({x, w})[0],
                           interpret(program.inputs, program.outputs, {x, w})[0], Tolerance{}));
}

TEST(AutoWinograd, IsNotForAFactorThatIgnoresTheWindow) {
  const std::string pooled = R"(
placeholder X: float32[64, 42, 42]
placeholder W: float32[64]
compute Y[o: 64, y: 40, x: 40] = sum(X[k, y + r, x + s] * W[o], axis=(k: 0..64, r: 0..3, s: 0..3))
output Y
)";
  EXPECT_EQ(schedule_of(pooled, {}).find("winograd"), std::string::npos);
}

TEST(AutoWinograd, IsNotForFewChannelsOrTiles) {
  for (const Sizes& sizes : {of_planes(1, 3, 64, 224), of_planes(1, 512, 512, 3)})
    EXPECT_EQ(schedule_of(planes, sizes).find("winograd"), std::string::npos);
}

}  // namespace
}  // namespace texc::test
