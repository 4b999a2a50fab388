// Indices that clamp, wrap or repeat, which vectors still read from contiguous memory.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/errors.h"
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
