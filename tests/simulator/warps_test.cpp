// Divergence, barriers, and the instructions that a warp runs together.

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;

class SimulatedWarps : public KernelTest {
 protected:
  /// What the threads of one block leave in `out`, which starts at -1.
  static std::vector<int> results(int threads, const std::string& body) {
    const Buffer<int> all(threads, -1);
    check(kernel("int* all", "int& out = all[t];\n" + body).run(blocks_of(1, threads), all));
    return all.read();
  }

  static ::testing::AssertionResult faults(int threads, const std::string& body,
                                           const std::vector<std::string>& words) {
    const Loaded k = kernel("int* all", "int& out = all[t];\n" + body);
    return reports(k.run(blocks_of(1, threads), Buffer<int>(threads, 0)), IllegalInstruction,
                   words);
  }
};

TEST_F(SimulatedWarps, RunLoopsOfDifferentLengths) {
  const auto steps = [](int t) {
    int count = 0;
    for (int n = t + 1; n != 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return count;
  };
  EXPECT_EQ(
      results(70,
              "out = 0; for (int n = t + 1; n != 1; ++out) n = n % 2 == 0 ? n / 2 : 3 * n + 1;"),
      tabulate(70, steps));
}

TEST_F(SimulatedWarps, JoinAgainAfterBranchesAndLoops) {
  // The slow path of the sine is a loop, in a branch that the compiler moves out of line.
  EXPECT_EQ(results(32, R"(
    float x = t;
    for (int i = 0; i < t % 5; ++i) x += sinf(t % 3 == 0 ? x * 1e20f : x);
    if (__builtin_expect(x > 20, 0)) out = 7 / (t + out);
    const int lanes = __activemask();
    out = x < 1e9f ? __popc(lanes) : 0;)"),
            std::vector(32, 32));
}

TEST_F(SimulatedWarps, LetEveryThreadMakeProgress) {
  EXPECT_EQ(results(64, R"(
    __shared__ int lock, count;
    if (t == 0) lock = count = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) {}
    __threadfence_block();
    count += t;
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out = count;)"),
            std::vector(64, 2016));
}

TEST_F(SimulatedWarps, CatchDivergentBarriers) {
  EXPECT_TRUE(faults(64, "if (t < 40) __syncthreads(); out = 1;",
                     {"thread (40, 0, 0): divergent barrier", "exited", "bar.sync"}));
  EXPECT_TRUE(faults(64, "if (t >= 32) return; __syncthreads(); out = 1;", {"thread (32, 0, 0)"}));
  EXPECT_TRUE(
      faults(64, "if (t < 32) { out = 1; __syncthreads(); } else { __syncthreads_or(t); out = 2; }",
             {"waits at line"}));
  EXPECT_TRUE(faults(32, "for (int i = 0; i <= t / 16; ++i) { __syncthreads(); ++out; }",
                     {"divergent barrier"}));
}

TEST_F(SimulatedWarps, TallyAtBarriers) {
  EXPECT_EQ(results(70,
                    "out = __syncthreads_count(t % 7 == 0) * 100 + __syncthreads_and(t < 69) * 10 "
                    "+ __syncthreads_or(t == 69);"),
            std::vector(70, 1001));
}

TEST_F(SimulatedWarps, ShuffleInEveryMode) {
  EXPECT_EQ(results(64, "out = __shfl_xor_sync(~0u, t, 5);"),
            tabulate(64, [](int t) { return t ^ 5; }));
  EXPECT_EQ(results(32, "out = __shfl_up_sync(~0u, t, 3, 8);"),
            tabulate(32, [](int t) { return t % 8 < 3 ? t : t - 3; }));
  EXPECT_EQ(results(32, "out = __shfl_down_sync(~0u, t, 3, 16);"),
            tabulate(32, [](int t) { return t % 16 > 12 ? t : t + 3; }));
  EXPECT_EQ(results(32, "out = __shfl_sync(~0u, t * 0x100000001ll, t + 1, 4) >> 32;"),
            tabulate(32, [](int t) { return t / 4 * 4 + (t + 1) % 4; }));
}

TEST_F(SimulatedWarps, MeetFromDifferentBranches) {
  EXPECT_EQ(results(32,
                    "if (t % 2) out = __shfl_xor_sync(~0u, t * 3, 1) + 1; else out = "
                    "__shfl_xor_sync(~0u, t * t, 1) * 2;"),
            tabulate(32, [](int t) { return t % 2 != 0 ? (t - 1) * (t - 1) + 1 : (t + 1) * 6; }));
}

TEST_F(SimulatedWarps, CatchShufflesFromInactiveLanes) {
  EXPECT_EQ(results(4, "out = __shfl_xor_sync(~0u, t, 2);"), (std::vector{2, 3, 0, 1}));
  EXPECT_TRUE(faults(48, "out = __shfl_xor_sync(~0u, t, 16);",
                     {"thread (32, 0, 0): shuffle from the inactive lane 16"}));
  EXPECT_TRUE(
      faults(32, "if (t == 9) return; out = __shfl_down_sync(~0u, t, 1);", {"inactive lane 9"}));
  EXPECT_TRUE(
      faults(32, "if (t < 16) out = __shfl_down_sync(0xffff, t, 1);", {"inactive lane 16"}));
}

TEST_F(SimulatedWarps, CatchWrongMemberMasks) {
  EXPECT_TRUE(faults(32, "out = __shfl_sync(0xffff, t, 0);",
                     {"thread (16, 0, 0)", "not in its own member mask"}));
  EXPECT_TRUE(
      faults(32, "if (t < 16) out = __shfl_sync(~0u, t, 0); __syncthreads();", {"divergent warp"}));
}

TEST_F(SimulatedWarps, KnowTheLanesAroundTheirOwn) {
  const auto mask = [&](const std::string& relation) {
    return results(3, "asm(\"mov.u32 %0, %%lanemask_" + relation + ";\" : \"=r\"(out));");
  };
  EXPECT_EQ(mask("eq"), (std::vector{1, 2, 4}));
  EXPECT_EQ(mask("lt"), (std::vector{0, 1, 3}));
  EXPECT_EQ(mask("le"), (std::vector{1, 3, 7}));
  EXPECT_EQ(mask("gt"), (std::vector{~1, ~3, ~7}));
  EXPECT_EQ(mask("ge"), (std::vector{~0, ~1, ~3}));
}

TEST_F(SimulatedWarps, VoteMatchAndReduce) {
  EXPECT_EQ(results(8,
                    "out = __ballot_sync(0xff, t % 3 == 0) + (__any_sync(0xff, t == 7) << 8) + "
                    "(__all_sync(0xff, t < 7) << 9) + (__uni_sync(0xff, t > 9) << 10);"),
            std::vector(8, 0x549));
  EXPECT_EQ(results(4,
                    "int same; out = __match_any_sync(15, (long long)(t / 2) << 40) + "
                    "__match_all_sync(15, t / 4, &same) * 100; out *= same;"),
            (std::vector{1503, 1503, 1512, 1512}));
  EXPECT_EQ(results(32,
                    "out = __reduce_add_sync(~0u, t) * 100 + __reduce_min_sync(~0u, t - 5) + "
                    "__reduce_min_sync(~0u, t - 5u) + __reduce_xor_sync(~0u, t + 1u);"),
            std::vector(32, 49627));
}

}  // namespace
}  // namespace texc::sim
