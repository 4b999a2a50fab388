// Scans and ragged reductions that many threads share.

#include "cuda/traffic.h"
#include "support/errors.h"

namespace texc::test {
namespace {

using CudaScans = CudaTraffic;

/// The reducer keeps the digits of a number in order, so any exchange of two parts shows.
const std::string digits = R"(reducer digits((a, p), (b, q)) = (a * q + b, p * q) identity (0, 1)
placeholder X: int32[n, m]
scan (Z, scale)[i: n, j: m] = digits((X[i, j], int32(3)), axis=j)
output Z
)";
const std::string sums =
    "placeholder X: float32[n, m]\nscan Z[i: n, j: m] = sum(X[i, j], axis=j)\noutput Z\n";

TEST_F(CudaScans, KeepTheirOrderWithinAWarpAndAmongBlocks) {
  for (const auto& [n, m] : {std::pair(37, 19), {37, 333}, {3, 2049}, {2, 20001}}) {
    const Sizes sizes{{"n", n}, {"m", m}};
    EXPECT_TRUE(mentions(schedule_at(digits, sizes), {"in one pass"}));
    EXPECT_TRUE(matches_both_ways(digits, sizes));
  }
  EXPECT_TRUE(matches_both_ways(digits, {{"n", 2}, {"m", 0}}));
}

TEST_F(CudaScans, NeedNoOrderOrNumberOfBlocks) {
  set("TEXC_SIM_ORDER", "reversed");
  EXPECT_TRUE(matches_interpreter(sums, {{"n", 2}, {"m", 30001}}, {.options = on_gpu}));
  EXPECT_TRUE(matches_interpreter(replaced(sums, "sum(", "max("), {{"n", 1}, {"m", 30001}},
                                  {.options = on_gpu}));
}

TEST_F(CudaScans, RunUnderWrittenSchedules) {
  for (const char* directives :
       {"split Z.j 8; bind Z.j_inner threadIdx.x; split Z.i 4; bind Z.i_inner threadIdx.y",
        "split Z.i 8; split Z.j 3; unroll Z.j_inner; split Z.j_outer 5 as a b; bind Z.b "
        "threadIdx.y; bind Z.i_inner threadIdx.x",
        "split Z.j 32; bind Z.j_inner threadIdx.x; bind Z.j_outer blockIdx.y",
        "split Z.j 2; bind Z.j_inner threadIdx.y; split Z.j_outer 32 as a b; bind Z.b threadIdx.x; "
        "bind Z.a blockIdx.x"}) {
    EXPECT_TRUE(matches_both_ways(scheduled(digits, directives), {{"n", 5}, {"m", 203}}))
        << directives;
  }
}

TEST_F(CudaScans, OfFewColumnsAreCutIntoParts) {
  const std::string text = replaced(digits, "axis=j", "axis=i");
  const Sizes sizes{{"n", 5003}, {"m", 5}};
  EXPECT_TRUE(mentions(schedule_at(text, sizes), {"split_scan"}));
  EXPECT_TRUE(matches_both_ways(text, sizes));
}

TEST_F(CudaScans, OfManyRowsCoalesce) {
  const Run rows = run(sums, {{"n", 64}, {"m", 1024}});
  EXPECT_EQ(rows.counters.launches, 1);
  EXPECT_EQ(rows.sectors(), rows.least_sectors);
}

using CudaRagged = CudaTraffic;

TEST_F(CudaRagged, FewLongRangesAreSharedAmongBlocks) {
  const std::string text = R"(placeholder X: int32[n]
constant start: int64[5] = [0, 50001, 50001, 3, 90007]
compute Z[i: 4] = sum(X[e], axis=e: start[i]..start[i + 1])
compute where[i: 4] = argmax(X[e], axis=e: start[i]..start[i + 1])
output Z, where
)";
  EXPECT_TRUE(mentions(schedule_at(text, {{"n", 90007}}), {"rfactor"}));
  EXPECT_TRUE(matches_both_ways(text, {{"n", 90007}}));
}

TEST_F(CudaRagged, ColumnsGoInVectors) {
  const std::string text = R"(placeholder X: float32[40, d]
constant start: int32[5] = [0, 7, 7, 30, 40]
compute Z[i: 4, c: d] = sum(X[e, c], axis=e: start[i]..start[i + 1])
output Z
)";
  EXPECT_TRUE(mentions(schedule_at(text, {{"d", 64}}), {"vectorize"}));
  for (const std::int64_t d : {64, 7}) EXPECT_TRUE(matches_both_ways(text, {{"d", d}}));
}

}  // namespace
}  // namespace texc::test
