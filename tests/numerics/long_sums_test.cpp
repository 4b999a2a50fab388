// Sums of many equal terms, which drift most: one accumulator makes 100958 of a million times 0.1.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <limits>

#include "numerics/run.h"
#include "support/arrays.h"
#include "support/errors.h"
#include "support/expected.h"

namespace texc::test {
namespace {

/// One accumulator is off by 0.2% here.
constexpr std::int64_t length = 200'000;

Array tenths(const Extents& shape) { return make_array(Float32, shape, "0.1"); }

/// The interpreter sums in float64.
void expect_no_drift(const std::string& text, List<View> inputs, const Sizes& sizes = {},
                     double tolerance = 1e-5) {
  const Array expected = interpreted(text, inputs, sizes);
  for (const Array& y : run_both_ways(text, inputs, sizes))
    EXPECT_TRUE(arrays_agree(y, expected, {.relative = tolerance})) << text;
}

const std::string segments = R"(
placeholder X: float32[n, d]
placeholder start: int64[rows + 1]
compute Y[i: rows, j: d] = sum(X[k, j], axis=k: start[i]..start[i + 1])
output Y
)";

TEST(LongSums, OverRangesFromData) {
  const Array start = make_array(Int64, {6}, fmt::format("0 0 3 259 515 {}", length));
  for (const std::int64_t d : {1, 3}) expect_no_drift(segments, {tenths({length, d}), start});
  if (tested_device() == Device::Cpu) expect_no_drift(segments, {tenths({length, 16}), start});
}

TEST(LongSums, UnderThePlainScheduleAndOverSeveralAxes) {
  for (const char* schedule : {"", "schedule {\n}\n"}) {
    expect_no_drift(R"(
placeholder X: float32[n]
compute Y[i: 2] = sum(X[c] * X[r], axis=(r: i..n, c: 0..r))
output Y
)" + std::string(schedule),
                    {tenths({700})}, {}, 5e-5);
  }
}

TEST(LongSums, InManyShortRounds) {
  if (tested_device() != Device::Cpu) GTEST_SKIP() << "rounds are long on a GPU";
  expect_no_drift(R"(
placeholder X: float32[n, m]
compute Y[j: m] = sum(X[k, j], axis=k: 0..n) + 1
output Y
schedule {
  split Y.j 8
  split Y.k 4
  reorder Y k_outer j_outer k_inner j_inner
  vectorize Y.j_inner
}
)",
                  {tenths({length, 11})});
}

TEST(LongSums, OfYourOwnReducer) {
  const std::string mean = R"(
reducer add((n1, s1), (n2, s2)) = (n1 + n2, s1 + s2) identity (0, 0)
reducer welford((n1, m1), (n2, m2)) = (
    n1 + n2, select(n1 + n2 == 0, 0, m1 + (m2 - m1) * n2 / (n1 + n2))) identity (0, 0)
placeholder X: float32[n]
placeholder end: int64[]
compute Y[i: 2] = select(i == 0, add((1.0, X[k]), axis=k: 0..end[])[1] / float32(n),
                         welford((X[k], X[k]), axis=k: 0..end[])[0] / float32(n))
output Y
)";
  const Array end = make_array(Int64, {}, std::to_string(length));
  for (const Array& y : run_both_ways(mean, {tenths({length}), end}))
    EXPECT_TRUE(arrays_agree(y, tenths({2}), {.relative = 1e-4}));
}

TEST(LongSums, KeepAnInfinity) {
  const Array x = tenths({3000, 1});
  x.values<float>()[5] = std::numeric_limits<float>::infinity();
  expect_no_drift(segments, {x, make_array(Int64, {2}, "0 3000")});
}

TEST(LongSums, TakeAnyBoundsFromData) {
  const std::string least = std::to_string(std::numeric_limits<std::int64_t>::min());
  const std::string greatest = std::to_string(std::numeric_limits<std::int64_t>::max());
  const Array x = tenths({10, 1});
  expect_no_drift(segments, {x, make_array(Int64, {3}, greatest + " 5 " + least)});
  const Array endless = make_array(Int64, {2}, "0 " + greatest);
  EXPECT_TRUE(refuses([&] { run_both_ways(segments, {x, endless}); }, {"reads X out of range"}));
}

TEST(LongSums, InScans) {
  const auto scan = [](const char* axis, const char* type) {
    return fmt::format(
        "placeholder X: {}[n, m]\nscan Y[i: n, j: m] = sum(X[i, j], axis={})\noutput Y\n", type,
        axis);
  };
  constexpr std::int64_t steps = 20'000;
  expect_no_drift(scan("j", "float32"), {tenths({5, steps})}, {}, 1e-7);
  expect_no_drift(scan("i", "float32"), {tenths({steps, 19})}, {}, 1e-7);
  const Array pairs = array_of(Complex64, {1, steps}, Numbers(2 * steps, 0.1));
  expect_no_drift(scan("j", "complex64"), {pairs}, {}, 1e-7);
}

const std::string scattered = R"(
var bins
placeholder X: float32[n, d]
placeholder ids: int64[n]
let Y = unsorted_segment_sum(X, ids, num_segments=bins)
output Y
)";

Array ids_of(std::int64_t count, std::int64_t (*id)(std::int64_t)) {
  const Array ids(Int64, {count});
  for (std::int64_t e = 0; e < count; ++e) ids.values<std::int64_t>()[e] = id(e);
  return ids;
}

TEST(LongSums, InScattersToFewElements) {
  const Array ids = ids_of(length, [](std::int64_t e) { return e % 4; });
  expect_no_drift(scattered, {tenths({length, 1}), ids}, {{"bins", 4}}, 2e-5);
}

TEST(LongSums, InScattersWhereOneElementOfManyIsCommon) {
  if (tested_device() != Device::Cpu) GTEST_SKIP() << "atomic updates come one by one";
  const Array ids = ids_of(length, [](std::int64_t e) { return e % 2 == 0 ? 7 : e / 2; });
  for (const std::int64_t d : {1, 9})
    expect_no_drift(scattered, {tenths({length, d}), ids}, {{"bins", length / 2}}, 2e-5);
}

TEST(LongSums, InScattersOverSeveralAxesAndPastTheSizeOfTheLog) {
  if (tested_device() != Device::Cpu) GTEST_SKIP() << "it is too large for the simulator";
  expect_no_drift(R"(
placeholder X: float32[n]
placeholder start: float32[3]
scatter Y[(r + c) % 3] = sum(X[c], axis=(r: 0..n, c: 0..r), where=c != 5, initial=start)
output Y
)",
                  {tenths({3000}), tenths({3})}, {}, 1e-4);
}

TEST(LongSums, InScattersWhoseStepsComputeAnotherStage) {
  if (tested_device() != Device::Cpu) GTEST_SKIP() << "the schedules are for a CPU";
  for (const char* level : {"Y.e_outer", "Y.e_inner"}) {
    const Program program = parse_program(fmt::format(R"(
placeholder X: float32[n, 2]
placeholder ids: int64[n]
placeholder start: float32[4]
compute T[e: n] = sum(X[e, k], axis=k: 0..2)
scatter Y[ids[e]] = sum(T[e], axis=e: 0..n, initial=start)
output Y
schedule {{
  split Y.e 16
  compute_at T {}
}})",
                                                      level));
    const std::vector<Array> inputs{
        tenths({length, 2}), ids_of(length, [](std::int64_t e) { return e % 4; }), tenths({4})};
    const Kernel kernel = build(program.inputs, program.outputs, {.schedule = program.schedule});
    const double exact = 0.1 + 0.2 * length / 4;
    for (const double total : numbers_in(kernel.run({inputs[0], inputs[1], inputs[2]}).front()))
      EXPECT_NEAR(total, exact, 1e-4 * exact) << level;
  }
}

TEST(LongSums, ScattersHaveTheSameBitsOnAnyThreads) {
  if (tested_device() != Device::Cpu) GTEST_SKIP() << "atomic updates come in any order";
  const Program program = parse_program(scattered + "schedule {\nparallel Y.i\n}\n");
  const Array ids = ids_of(6 * length, [](std::int64_t e) { return e * e % 7; });
  const auto on = [&](int threads) {
    return build(program.inputs, program.outputs,
                 {.schedule = program.schedule, .threads = threads})
        .run({tenths({6 * length, 2}), ids}, {{"bins", 7}})
        .front();
  };
  EXPECT_TRUE(arrays_agree(on(1), on(3)));
}

}  // namespace
}  // namespace texc::test
