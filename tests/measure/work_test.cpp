#include "measure/work.h"

#include <gtest/gtest.h>

#include "measure/random_inputs.h"

namespace texc::test {
namespace {

measure::Work work_of(const std::string& statements) {
  const Program program = parse_program(
      "placeholder A: float32[n, n]\nplaceholder start: int64[4]\n" + statements + "\noutput R");
  const Sizes sizes{{"n", 10}};
  const std::vector<Array> arrays = measure::random_inputs(program, sizes, 1);
  return measure::count_work(program, sizes, std::vector<View>(arrays.begin(), arrays.end()));
}

TEST(Work, CountsTheOperationsOfTheDefinition) {
  const std::vector<std::pair<std::string, double>> counts{
      {"compute R[i: n, j: n] = sum(A[i, k] * A[k, j], axis=k: 0..n)", 2000},
      {"compute R[i: n, j: n] = A[j, (i + 1) % n]", 0},
      {"compute R[i: n] = exp(A[i, 0]) + exp(A[i, 0]) * rsqrt(float32(n))", 30},
      {"compute R[i: n] = 1 + max(sum(A[j, k], axis=k: 0..3), axis=j: 0..2)", 10 + 20 + 60},
      {"compute R[i: n, j: 2] = sum(A[i, k], axis=k: 0..i)", 90},
      {"compute R[i: 3] = sum(A[0, k], axis=k: start[i]..start[i + 1])", 10},
      {"compute R[] = complex(A[0, 0], 1) * complex(A[0, 1], 1)", 6},
      {"scan R[i: n] = sum(A[i, i] * 2, axis=i)", 20},
      {"scatter R[start[e], 0] = max(A[e, e], axis=e: 0..4, initial=A)", 4},
      {"reducer both((a, b), (c, d)) = (a + c, b * d) identity (0, 1)\n"
       "compute (R, S)[] = both((A[k, 0] * 2, A[k, 1]), axis=k: 0..n)",
       30},
  };
  for (const auto& [text, count] : counts) EXPECT_EQ(work_of(text).operations, count) << text;
}

TEST(Work, CountsBytesAndNotesTheWidthOfItsFloats) {
  const measure::Work work = work_of("compute R[] = float64(A[0, 0]) * 3");
  EXPECT_EQ(work.bytes_read, 400 + 32);
  EXPECT_EQ(work.bytes_written, 8);
  EXPECT_TRUE(work.mostly_float64);
  EXPECT_FALSE(work_of("compute R[] = A[0, 0] * 3").mostly_float64);
}

}  // namespace
}  // namespace texc::test
