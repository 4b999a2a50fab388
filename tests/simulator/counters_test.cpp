// Sectors and bank conflicts, for patterns whose cost on a GPU is well known.

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using SimulatedCounters = KernelTest;

TEST_F(SimulatedCounters, CountTheSectorsOfEachRequest) {
  const Loaded k = kernel("float* out, const float* in, int start, int stride",
                          "out[t] = in[start + t * stride];");
  const Buffer<float> out(32);
  const Buffer<float> in(1024, 0);
  const auto loaded = [&](int start, int stride) {
    check(k.run(blocks_of(1, 32), out, in, start, stride));
    const texc_sim_counters counters = take_counters();
    EXPECT_EQ(counters.sectors_stored, 4U);
    return counters.sectors_loaded;
  };
  EXPECT_EQ(loaded(0, 1), 4U);
  EXPECT_EQ(loaded(31, -1), 4U);
  EXPECT_EQ(loaded(1, 1), 5U);
  EXPECT_EQ(loaded(0, 0), 1U);
  EXPECT_EQ(loaded(0, 2), 8U);
  EXPECT_EQ(loaded(0, 32), 32U);
}

TEST_F(SimulatedCounters, CountVectorsAtomicsAndBarriers) {
  const Loaded k =
      kernel("int4* a, int* total",
             "const int4 v = a[t]; __syncthreads(); atomicAdd(total + t, v.x + v.y + v.z + v.w);");
  check(k.launch(blocks_of(3, 64), Buffer<int>(256, 1), Buffer<int>(64, 0)));
  EXPECT_EQ(take_counters().launches, 0U);
  check(cuCtxSynchronize());
  const texc_sim_counters counters = take_counters();
  EXPECT_EQ(counters.launches, 1U);
  EXPECT_EQ(counters.barriers, 3U);
  EXPECT_EQ(counters.sectors_loaded, 3U * 32);
  EXPECT_EQ(counters.sectors_updated, 3U * 8);
  EXPECT_EQ(counters.sectors_stored, 0U);
}

TEST_F(SimulatedCounters, CountBankConflicts) {
  const auto conflicts = [](const std::string& type,
                            const std::vector<std::pair<int, int>>& patterns) {
    const Loaded k =
        kernel(type + "* out, int stride, int sharing", "__shared__ " + type + R"( s[2048];
      for (int i = t; i < 2048; i += 32) s[i] = out[t];
      __syncthreads();
      out[t] = s[t / sharing * stride];)");
    std::vector<int> counts;
    for (const auto& [stride, sharing] : patterns) {
      check(k.run(blocks_of(1, 32), Buffer<int>(128, 0), stride, sharing));
      const texc_sim_counters counters = take_counters();
      EXPECT_EQ(counters.shared_loads, 1U);
      EXPECT_EQ(counters.store_conflicts, 0U);
      counts.push_back(static_cast<int>(counters.load_conflicts));
    }
    return counts;
  };
  EXPECT_EQ(conflicts("float", {{1, 1}, {2, 1}, {32, 1}, {33, 1}, {0, 1}, {32, 8}}),
            (std::vector{0, 1, 31, 0, 0, 3}));
  EXPECT_EQ(conflicts("short", {{1, 1}, {2, 1}, {4, 1}}), (std::vector{0, 0, 1}));
  EXPECT_EQ(conflicts("double", {{1, 1}, {2, 1}, {17, 1}}), (std::vector{0, 2, 0}));
  EXPECT_EQ(conflicts("float4", {{1, 1}, {2, 1}, {8, 1}, {9, 1}, {8, 8}}),
            (std::vector{0, 4, 28, 0, 0}));
}

TEST_F(SimulatedCounters, CountTheConflictsOfStoresApart) {
  const Loaded k = kernel("float* out, int pitch", R"(
    __shared__ float tile[32 * 33];
    for (int i = 0; i < 32; ++i) tile[t * pitch + i] = i;
    __syncthreads();
    out[t] = tile[t];)");
  for (const auto& [pitch, expected] : {std::pair{32, 32U * 31}, {33, 0U}}) {
    check(k.run(blocks_of(1, 32), Buffer<float>(32), pitch));
    const texc_sim_counters counters = take_counters();
    EXPECT_EQ(counters.store_conflicts, expected);
    EXPECT_EQ(counters.load_conflicts, 0U);
  }
}

}  // namespace
}  // namespace texc::sim
