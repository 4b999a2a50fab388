// Indices that clamp, wrap or repeat, which vectors still read from contiguous memory.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "support/arrays.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string program_of(const std::string& value, const std::string& directives = "") {
  return fmt::format("placeholder A: int32[3, n]\ncompute Y[i: 3, j: n] = {}\noutput Y\n{}", value,
                     directives.empty() ? "" : "schedule {\n" + directives + "\n}\n");
}

std::string shown(const std::string& text, Form form) {
  const Program program = parse_program(text);
  return lower(program.inputs, program.outputs, {.sizes = {{"n", 512}}, .threads = 1}, form);
}

class IrregularIndex : public ::testing::TestWithParam<const char*> {};

TEST_P(IrregularIndex, AgreesInVectorsOfAnyWidth) {
  for (const char* directives : {"", "split Y.j 6\nvectorize Y.j_inner"}) {
    const std::string text = program_of(GetParam(), directives);
    for (const auto& [n, dynamic] : {std::pair(2, true), {70, true}, {96, false}})
      EXPECT_TRUE(matches_interpreter(text, {{"n", n}}, {.dynamic = dynamic})) << text;
  }
}

TEST_P(IrregularIndex, IsVectorizedWithoutChecks) {
  const std::string loops = shown(program_of(GetParam()), Form::Ir);
  EXPECT_TRUE(mentions(loops, {"vectorized for j"}));
  EXPECT_EQ(loops.find("checked"), std::string::npos) << loops;
}

INSTANTIATE_TEST_SUITE_P(
    Vectors, IrregularIndex,
    ::testing::Values("A[i, minimum(j + 1, n - 1)] - A[i, maximum(j - 1, 0)]",
                      "sum(A[i, minimum(maximum(j + k, 0), n - 1)] * int32(k), axis=k: -2..3)",
                      "A[(i + 1) % 3, (j + 1) % n] + 2 * A[i, (j + n - 1) % n]",
                      "A[i, j // 2] - A[i, (j + 1) // 2]", "A[j % 2, j // 2]",
                      "select(j % 2 == 0, -A[i, j + 1], A[i, j - 1]) * A[0, j // 2]"));

Program sampling(const std::string& index) {
  return parse_program(fmt::format(R"(placeholder A: int32[n]
placeholder at: float32[q]
compute Y[j: q] = A[{}]
output Y
schedule {{
  split Y.j 4
  vectorize Y.j_inner
}}
)",
                                   index));
}

Numbers sampled(const std::string& index, const std::string& places) {
  const Program p = sampling(index);
  const Kernel kernel = build(p.inputs, p.outputs, {.schedule = p.schedule});
  return numbers_in(
      kernel.run({make_array(Int32, {3}, "10 11 12"), make_array(Float32, {8}, places)})[0]);
}

TEST(IrregularIndices, ThoseFromFloatsAreNarrowOnlyWhereTheyFit) {
  const Program p = sampling("int64(at[j])");
  EXPECT_TRUE(
      mentions(lower(p.inputs, p.outputs, {.schedule = p.schedule}, Form::Llvm), {"to <4 x i32>"}));
  const std::string places = "-1.5 0.5 1.5 7  4294967296 -4294967296 nan 1e30";
  EXPECT_EQ(sampled("clamp(int64(at[j]), 0, n - 1)", places),
            (Numbers{10, 10, 11, 12, 12, 10, 10, 12}));
  EXPECT_EQ(sampled("int64(at[j]) % n", places), (Numbers{12, 10, 11, 11, 11, 12, 10, 11}));
  EXPECT_TRUE(refuses([] { sampled("int64(at[j])", "0 0 -7 0  0 0 0 0"); }, {"index -7 "}));
  EXPECT_TRUE(
      refuses([] { sampled("int64(at[j])", "0 0 0 0  0 4294967296 0 0"); }, {"index 4294967296 "}));
}

TEST(IrregularIndices, AShiftByDataIsContiguousAndChecked) {
  const Program p = parse_program(R"(placeholder A: int32[m]
placeholder delay: int64[]
compute Y[j: m - 2] = A[j + delay[]]
output Y
)");
  EXPECT_TRUE(mentions(lower(p.inputs, p.outputs, {}, Form::Schedule), {"vectorize Y.j"}));
  const Kernel kernel = build(p.inputs, p.outputs);
  Numbers counting(45);
  std::iota(counting.begin(), counting.end(), 0);
  const auto delayed = [&](const std::string& delay) {
    return numbers_in(
        kernel.run({array_of(Int32, {45}, counting), make_array(Int64, {}, delay)})[0]);
  };
  EXPECT_EQ(delayed("2"), Numbers(counting.begin() + 2, counting.end()));
  EXPECT_TRUE(refuses([&] { delayed("3"); }, {"index 45 "}));
  EXPECT_TRUE(refuses([&] { delayed("-1"); }, {"index -1 "}));
  EXPECT_TRUE(refuses([&] { delayed("9223372036854775807"); }, {"out of range"}));
}

TEST(IrregularIndices, BytesWrapAtAnyWidth) {
  const std::string text = R"(placeholder X: uint8[3, w]
compute Y[y: 3, x: w] = sum(X[y, (x + c) % w], axis=c: -2..3)
output Y
schedule {
  split Y.x 32
  reorder Y y x_outer c x_inner
  vectorize Y.x_inner
}
)";
  for (const std::int64_t w : {1, 3, 31, 32, 75})
    EXPECT_TRUE(matches_interpreter(text, {{"w", w}}, {.dynamic = true}));
}

TEST(IrregularIndices, ChannelsShareOneLoad) {
  const std::string text = R"(placeholder X: int8[n, 3]
compute Y[j: n] = (int32(X[j, 0]) * X[j, 1] - X[j, 2]) // 7
output Y
schedule {
  split Y.j 16
  vectorize Y.j_inner
}
)";
  EXPECT_TRUE(matches_interpreter(text, {{"n", 37}}, {.dynamic = true}));
  const Program p = parse_program(text);
  EXPECT_TRUE(mentions(lower(p.inputs, p.outputs, {.schedule = p.schedule}, Form::Llvm),
                       {"load <48 x i8>"}));
}

TEST(IrregularIndices, AClampIntoNothingIsAnError) {
  const Program p = sampling("clamp(j, 0, n - 1)");
  const Kernel kernel = build(p.inputs, p.outputs);
  const Array nothing = make_array(Int32, {0}, "");
  EXPECT_TRUE(
      refuses([&] { kernel.run({nothing, make_array(Float32, {2}, "0")}); }, {"out of range"}));
  EXPECT_TRUE(numbers_in(kernel.run({nothing, make_array(Float32, {0}, "")})[0]).empty());
}

TEST(IrregularIndices, AReductionNestsWithinBoundsThatAreNoIndices) {
  for (const char* value :
       {"max(sum(A[r, k], axis=r: 0..3), axis=k: 0..(n >> 1))",
        "max(sum(A[r, k], axis=r: 0..3), axis=k: (n >> 1)..n)",
        "max(sum(r, axis=r: clamp(A[i, k], 0, n)..n), axis=k: clamp(true, 0, 2)..2)"}) {
    for (const auto& [n, dynamic] : {std::pair(2, true), {70, true}, {9, false}})
      EXPECT_TRUE(matches_interpreter(program_of(value), {{"n", n}}, {.dynamic = dynamic}))
          << value;
  }
}

TEST(IrregularIndices, InterleavedStoresLandInTheirPlaces) {
  for (const int channels : {2, 3, 4}) {
    const std::string text = fmt::format(R"(
placeholder A: int16[{0}, n]
compute Y[j: n, c: {0}] = A[c, j] + int16(c)
output Y
schedule {{
  split Y.j 8
  reorder Y j_outer c j_inner
  unroll Y.c
  vectorize Y.j_inner
}}
)",
                                         channels);
    EXPECT_TRUE(matches_interpreter(text, {{"n", 37}}, {.dynamic = true}));
    const Program program = parse_program(text);
    EXPECT_TRUE(
        mentions(lower(program.inputs, program.outputs, {.schedule = program.schedule}, Form::Llvm),
                 {fmt::format("store <{} x i16>", 8 * channels)}));
  }
}

TEST(IrregularIndices, APhaseThatLeavesTheRangeIsStillAnError) {
  const Program program = parse_program(program_of("select(j % 2 == 0, A[i, j + 1], A[i, j - 1])"));
  const Array odd = make_array(Int32, {3, 5}, "1");
  for (const Sizes& sizes : {Sizes{}, Sizes{{"n", 5}}}) {
    EXPECT_TRUE(
        refuses([&] { build(program.inputs, program.outputs, {.sizes = sizes}).run({odd}); },
                {"out of range", "5"}));
  }
}

}  // namespace
}  // namespace texc::test
