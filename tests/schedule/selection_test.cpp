// Reducers that keep one element, with a winner in each lane.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

/// Few distinct values make many ties, and the root of a negative number is NaN.
std::string program_of(const std::string& reduction, const std::string& directives) {
  return fmt::format(R"(
reducer first((ai, av), (bi, bv)) = (
    select(av >= bv, ai, bi), select(av >= bv, av, bv)) identity (-1, min_value)
reducer last((ai, av), (bi, bv)) = (
    select(bv >= av, bi, ai), select(bv >= av, bv, av)) identity (-1, min_value)
placeholder X: float32[n, m]
placeholder tag: int16[m]
compute T[i: n, j: m] = floor(X[i, j] * 3)
{}
output R
schedule {{
{}
}}
)",
                     reduction, directives);
}

void expect_agreement(const std::string& text) {
  for (const std::int64_t m : {1, 7, 16, 75}) {
    for (const bool dynamic : {false, true}) {
      EXPECT_TRUE(matches_interpreter(text, {{"n", 11}, {"m", m}}, {.dynamic = dynamic})) << text;
    }
  }
}

const std::string by_lanes = "split R.k 16\nvectorize R.k_inner";
const std::string by_rounds =
    "split R.k 24\nsplit R.k_inner 8 as step lane\nreorder R k_outer i step\nvectorize R.lane";
const std::string across_rows =
    "split R.k 6\nsplit R.i 8\nreorder R k_outer i_outer k_inner i_inner\n"
    "unroll R.k_inner\nvectorize R.i_inner";

TEST(Selection, KeepsTheTieThatThePlainLoopKeeps) {
  for (const char* reduction : {
           "compute (R, V)[i: n] = first((int32(k) * 2, T[i, k]), axis=k: 0..m)",
           "compute (R, V)[i: n] = last((k + i, float64(T[i, k])), axis=k: 0..m)",
           "compute (R, V)[i: n] = last((tag[k], int8(T[i, k])), axis=k: 0..m, where=X[i, k] < 0)",
           "compute R[i: n] = argmax(sqrt(T[i, k] + 2), axis=k: 0..m)",
           "compute R[i: n] = argmin(T[i, k], axis=k: 0..m, where=tag[k] % 3 == 0)",
       }) {
    for (const std::string& directives : {by_lanes, by_rounds, across_rows})
      expect_agreement(program_of(reduction, directives));
  }
}

TEST(Selection, CountsFromWhereItsRangeStarts) {
  for (const char* range : {"minimum(i, m)..m", "maximum(int64(tag[0]), 0) % m..m"}) {
    expect_agreement(
        program_of(fmt::format("compute R[i: n] = argmax(T[i, k], axis=k: {})", range), by_lanes));
  }
}

TEST(Selection, NumbersTheStepsOfSeveralAxes) {
  expect_agreement(program_of(
      "compute (R, V)[] = first((r * 100 + k, T[r, k % m]), axis=(r: 0..n, k: 0..21))", by_lanes));
}

TEST(Selection, NeedsSomethingThatShowsWhichEqualWon) {
  // Of equal values it takes the later, yet of different ones the earlier.
  expect_agreement(program_of(R"(reducer found(a, b) = select(a == 0 or a == b, b, a) identity 0
compute R[i: n] = found(T[i, k], axis=k: 0..m))",
                              by_lanes));
}

TEST(Selection, HoldsNoWideIndexInItsLanes) {
  const Program program =
      parse_program(program_of("compute R[i: n] = argmax(T[i, k], axis=k: 0..m)", by_lanes));
  const std::string loops = lower(program.inputs, program.outputs,
                                  {.schedule = program.schedule, .sizes = {{"n", 4}, {"m", 64}}});
  EXPECT_TRUE(mentions(loops, {"R.lanes0: int32[16]", "R.lanes1: float32[16]"}));
}

}  // namespace
}  // namespace texc::test
