#include "measure/random_inputs.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/arrays.h"
#include "support/errors.h"
#include "texc/kernel.h"

namespace texc::test {
namespace {

/// The values drawn for `ids`, once the interpreter has accepted them.
Numbers ids_for(const std::string& statements) {
  const Program program = parse_program(
      "placeholder ids: int32[999]\nplaceholder other: uint8[999]\nplaceholder T: float32[n, 2 * "
      "n]\n" +
      statements + "\noutput R");
  const std::vector<Array> arrays = measure::random_inputs(program, {{"n", 10}}, 7);
  interpret(program.inputs, program.outputs, std::vector<View>(arrays.begin(), arrays.end()));
  return numbers_in(arrays.front());
}

TEST(RandomInputs, IndicesFillTheExtentThatTheyIndex) {
  struct Use {
    std::string statements;
    double least;
    double most;
  };
  const std::string each = "compute R[i: 999, j: 4] = ";
  const std::vector<Use> uses{
      {each + "T[0, ids[i]]", 0, 19},
      {each + "T[ids[i], 0] + T[0, ids[i]]", 0, 9},
      {each + "T[ids[i] + j, 0]", 0, 6},
      {each + "T[ids[i] - 1, 0]", 1, 10},
      {each + "T[12 - ids[i], 0]", 3, 12},
      {each + "T[0, 4 * ids[i] + j]", 0, 4},
      {each + "T[ids[i] // 3, ids[i] % 3]", 0, 29},
      {each + "T[ids[i] + other[i], 0]", 0, 4},
      {each + "T[select(ids[i] < 0, ids[i] + n, ids[i]), 0]", 0, 9},
      {each + "T[ids[other[i]], 0]", 0, 9},
      {each + "ids[i] == j", 0, 3},
      {each + "ids[i] == 0", -100, 100},
      {each + "sum(T[0, k], axis=k: 0..ids[i])", 0, 20},
      {"compute I[i: 999] = int64(ids[i]) + 2\n" + each + "T[I[i], 0]", 0, 7},
      {"scatter R[0, ids[e]] = sum(1, axis=e: 0..999, initial=T)", 0, 19},
      {"compute D[i: 999] = 1\nlet R = unsorted_segment_sum(D, ids, num_segments=n)", 0, 9},
  };
  for (const Use& use : uses) {
    const Numbers ids = ids_for(use.statements);
    EXPECT_EQ(std::ranges::min(ids), use.least) << use.statements;
    EXPECT_EQ(std::ranges::max(ids), use.most) << use.statements;
    EXPECT_FALSE(std::ranges::is_sorted(ids)) << use.statements;
  }
}

TEST(RandomInputs, RowStartsAreSortedAndCoverAllElements) {
  const Numbers starts =
      ids_for("compute R[i: 998] = sum(T[other[k], 0], axis=k: ids[i]..ids[i + 1])");
  EXPECT_TRUE(std::ranges::is_sorted(starts));
  EXPECT_EQ(starts.front(), 0);
  EXPECT_EQ(starts.back(), 999);
}

TEST(RandomInputs, DependOnlyOnTheSeed) {
  const Program program =
      parse_program("placeholder A: float16[99]\nplaceholder B: complex64[99]\noutput B");
  const auto draw = [&](std::uint64_t seed, const std::vector<std::optional<Array>>& given = {}) {
    return numbers_in(measure::random_inputs(program, {}, seed, given).back());
  };
  EXPECT_EQ(draw(1), draw(1, {Array(Float16, {99})}));
  EXPECT_NE(draw(1), draw(2));
  EXPECT_NEAR(std::ranges::min(draw(1)), -0.9, 0.1);
  EXPECT_NEAR(std::ranges::max(draw(1)), 0.9, 0.1);
}

TEST(RandomInputs, NeedUsableSizes) {
  const Program program = parse_program("placeholder A: float32[n - 2]\noutput A");
  EXPECT_TRUE(refuses([&] { measure::random_inputs(program, {}, 1); }, {"the size n"}));
  EXPECT_TRUE(
      refuses([&] { measure::random_inputs(program, {{"n", 1}}, 1); }, {"n - 2 of A is negative"}));
}

}  // namespace
}  // namespace texc::test
