// Common kernels outside the speed suite, on which a rule can lose to the plain loops.

#include <gtest/gtest.h>

#include <regex>

#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string shown(const std::string& text, const Sizes& sizes, Form form = Form::Schedule) {
  const Program program = parse_program(text);
  return lower(program.inputs, program.outputs,
               {.sizes = sizes, .cpu = "haswell", .triple = "x86_64-linux-gnu", .threads = 2},
               form);
}

TEST(EverydayKernels, FlatteningIsACopy) {
  const std::string text = "placeholder X: uint8[2, 16, h, w]\nlet Y = flatten(X)\noutput Y\n";
  EXPECT_TRUE(mentions(shown(text, {}), {"vectorize"}));
  const std::string code = shown(text, {{"h", 300}, {"w", 300}}, Form::Llvm);
  EXPECT_FALSE(mentions(code, {"insertelement"}));
  EXPECT_TRUE(matches_interpreter(text, {{"h", 7}, {"w", 10}}));
  EXPECT_TRUE(matches_interpreter(text, {{"h", 7}, {"w", 10}}, {.dynamic = true}));
}

TEST(EverydayKernels, ReflectedAndRepeatedRowsMoveInVectors) {
  for (const std::string body :
       {R"(let Y = pad(X, before=[2], after=[3], mode="reflect"))", "let Y = tile(X, [2, 3])",
        "compute Y[p: 4, q: 512] = X[q // 256 + q // 16 % 16, p * 16 + q % 16]"}) {
    const std::string text = "placeholder X: float32[20, 104]\n" + body + "\noutput Y\n";
    EXPECT_TRUE(mentions(shown(text, {}), {"vectorize"})) << text;
    EXPECT_TRUE(matches_interpreter(text, {})) << text;
  }
}

TEST(EverydayKernels, SparseRowsAreNotGatheredUnderMasks) {
  const std::string text = R"(placeholder V: float32[z]
placeholder X: float32[n]
placeholder P: int32[n + 1]
placeholder C: int32[z]
compute Y[i: n] = sum(V[k] * X[C[k]], axis=k: P[i]..P[i + 1])
output Y)";
  EXPECT_FALSE(mentions(shown(text, {}), {"vectorize"}));
}

TEST(EverydayKernels, ARowMayEndInAnyLane) {
  for (const std::string type : {"uint8", "float16", "float32", "int64"}) {
    const std::string text = "placeholder X: " + type + R"([n, m]
compute Y[i: n, j: m] = X[i, j] + X[i, 0]
compute Z[i: n] = max(X[i, k], axis=k: 0..m)
output Y, Z
schedule {
  split Y.j 64 as j_tile j_lane
  vectorize Y.j_lane
  split Z.k 64 as k_tile k_lane
  vectorize Z.k_lane
})";
    for (const std::int64_t m : {1, 31, 32, 63, 64, 85, 106}) {
      for (const bool dynamic : {false, true})
        EXPECT_TRUE(matches_interpreter(text, {{"n", 3}, {"m", m}}, {.dynamic = dynamic})) << m;
    }
  }
}

TEST(EverydayKernels, AShortRowWithClampedBordersGetsVectors) {
  const std::string text = R"(placeholder X: float32[n, m]
compute Y[i: n, j: m] = X[i, maximum(j - 1, 0)] + X[i, minimum(j + 1, m - 1)]
output Y)";
  EXPECT_TRUE(mentions(shown(text, {{"n", 100}, {"m", 21}}), {"vectorize Y.j_lane"}));
  EXPECT_TRUE(matches_interpreter(text, {{"n", 100}, {"m", 21}}));
}

TEST(EverydayKernels, AChainOfChoicesAmongClampedReadsIsVectorizedOnce) {
  EXPECT_TRUE(matches_interpreter(R"(placeholder X: float32[n, m]
reducer greater(a, b) = select(a != a or a > b, a, b) identity min_value commutative
compute Y[i: n, j: m] = greater(X[clamp(i + u, 0, n - 1), clamp(j + v - 2, 0, m - 1)], axis=(u: 0..3, v: 0..5))
output Y
schedule {
  expand Y
  split Y.j 4
  vectorize Y.j_inner
})",
                                  {{"n", 8}, {"m", 6}}));
}

TEST(EverydayKernels, AProductOfFewRowsStreamsItsMatrixInPlace) {
  const std::string schedule = shown(R"(placeholder X: float32[n, l]
placeholder W: float32[l, m]
compute Y[i: n, j: m] = sum(X[i, k] * W[k, j], axis=k: 0..l)
output Y)",
                                     {});
  std::smatch version;
  ASSERT_TRUE(std::regex_search(schedule, version, std::regex(R"(specialize n < 4 \{[^}]*)")));
  EXPECT_TRUE(mentions(version.str(), {"j_lane"}));
  EXPECT_FALSE(mentions(version.str(), {"cache_read"}));
}

TEST(EverydayKernels, ASumFillsItsVectorsInAnyOrderOfAxes) {
  const std::string text = R"(placeholder X: float32[8, n, m]
compute Y[b: 8] = sum(X[b, i, j], axis=(j: 0..m, i: 0..n))
output Y
)";
  const std::string schedule = shown(text, {{"n", 1000}, {"m", 1000}});
  EXPECT_TRUE(std::regex_search(schedule, std::regex(R"(vectorize Y\w*\.j_lane)"))) << schedule;
  EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", 70}, {"m", 130}}));
}

TEST(EverydayKernels, AScanDownColumnsTakesLongRunsOrWholeShortRows) {
  const std::string text = "placeholder X: float32[n, m]\nlet Y = cumsum(X, axis=0)\noutput Y\n";
  const std::string narrow = shown(text, {{"n", 100000}, {"m", 6}});
  const std::string wide = shown(text, {{"n", 1024}, {"m", 1024}});
  EXPECT_TRUE(mentions(narrow, {"split_scan Y", "vectorize Y.j_lane"}));
  EXPECT_TRUE(mentions(wide, {"split Y.j 512"}));
  for (const std::string& schedule : {narrow, wide})
    EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", 37}, {"m", 6}}));
}

TEST(EverydayKernels, ManyPartsOfSymbolicLengthAreJoinedInRuns) {
  std::string text;
  std::string parts;
  Sizes sizes;
  for (int i = 0; i < 70; ++i) {
    const std::string number = std::to_string(i);
    text.append("placeholder A").append(number).append(": int32[n").append(number).append(", 2]\n");
    parts += "A" + number + ", ";
    sizes["n" + number] = i % 4;
  }
  text += "let Y = concat(" + parts + "axis=0)\noutput Y\n";
  EXPECT_TRUE(mentions(shown(text, {}), {"Y_run"}));
  EXPECT_TRUE(matches_interpreter(text, sizes, {.dynamic = true}));
}

}  // namespace
}  // namespace texc::test
