// `cp.async`: what it copies, and who may read that when.

#include <fmt/core.h>

#include "simulator/race_harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedAsyncCopies = RaceTest;

/// Starts a copy of 16 bytes in each of the first 8 threads, to the quarter `part` of `s`.
std::string copy(int part) {
  return fmt::format(R"(
    if (t < 8)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :: "r"((unsigned)__cvta_generic_to_shared(s + 32 * {} + 4 * t)), "l"(g + 4 * t) : "memory");)",
                     part);
}

std::string instruction(const std::string& name) {
  return "asm volatile(\"cp.async." + name + ";\" ::: \"memory\");";
}

const std::string kCommit = instruction("commit_group");
const std::string kWaitForAll = instruction("wait_all");
const std::string kFinish = "__syncthreads();" + kWaitForAll;
const std::vector<std::string> kInFlight = {"cp.async", "has not been waited for"};

/// Ways to read the quarter `part` of `s`: by the thread that copied it, by others, and as a
/// matrix.
const std::string kReads[] = {"if (t < 8) out = s[32 * part + 4 * t + 3];",
                              "__syncthreads(); if (t >= 32) out = s[32 * part + t - 32];",
                              R"(__syncthreads();
       asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out)
                    : "r"((unsigned)__cvta_generic_to_shared(s + 32 * part + t % 8 * 4)) : "memory");)"};

TEST_F(SimulatedAsyncCopies, LeaveTheLatestGroupsInFlight) {
  const std::string three_groups = copy(0) + kCommit + copy(1) + kCommit + copy(2) + kCommit;
  for (const int in_flight : {1, 2}) {
    for (const std::string& read : kReads) {
      expect_race(blocks_of(1, 64),
                  three_groups + instruction(fmt::format("wait_group {}", in_flight)) +
                      fmt::format("const int part = {} - mended;", 3 - in_flight) + read + kFinish,
                  kInFlight);
    }
  }
}

TEST_F(SimulatedAsyncCopies, AreNotFinishedByABarrier) {
  for (const std::string& read : kReads) {
    expect_race(blocks_of(1, 64),
                copy(0) + kCommit + "const int part = 0; if (mended) " +
                    instruction("wait_group 0") + read + kFinish,
                kInFlight);
  }
}

TEST_F(SimulatedAsyncCopies, AreWaitedForOnlyOnceCommitted) {
  expect_race(blocks_of(1, 32),
              copy(0) + "const int part = 0; if (mended) " + kCommit + instruction("wait_group 0") +
                  kReads[0] + kFinish,
              kInFlight);
}

TEST_F(SimulatedAsyncCopies, CountEmptyGroups) {
  expect_race(blocks_of(1, 32),
              copy(0) + kCommit + "const int part = 0; if (mended) " + kCommit +
                  instruction("wait_group 1") + kReads[0] + kFinish,
              kInFlight);
}

TEST_F(SimulatedAsyncCopies, ReachOtherThreadsByABarrierAfterTheWait) {
  expect_race(blocks_of(1, 64), copy(0) + "__syncthreads();" + kWaitForAll +
                                    "if (mended) __syncthreads(); out = s[t % 32];");
}

TEST_F(SimulatedAsyncCopies, MustNotOverwriteWhatIsStillRead) {
  expect_race(blocks_of(1, 64),
              "out = s[t % 32]; if (mended) __syncthreads();" + copy(0) + kWaitForAll);
}

TEST_F(SimulatedAsyncCopies, FillWithZerosPastTheSourceSize) {
  const Loaded k = kernel("char* out, const char* in, int size", R"(
    __shared__ __align__(16) char s[64];
    for (int i = t; i < 64; i += 4) s[i] = -1;
    __syncthreads();
    const int bytes = max(0, min(16, size - 16 * t));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;"
                 :: "r"((unsigned)__cvta_generic_to_shared(s + 16 * t)), "l"(in + 16 * t), "r"(bytes) : "memory");
    __syncthreads();
    for (int i = t; i < 64; i += 4) out[i] = s[i];)");
  const auto text = [](int i) { return static_cast<char>(i < 27 ? i + 1 : 0); };
  const Buffer<char> out(64);
  const Buffer<char> in(tabulate(27, text));
  check(k.run(blocks_of(1, 4), out, in, 27));
  EXPECT_EQ(out.read(), tabulate(64, text));
  EXPECT_EQ(take_counters().sectors_loaded, 1U);
  EXPECT_TRUE(reports(k.run(blocks_of(1, 4), out, in, 28), IllegalAddress, {"thread (1, 0, 0)"}));
  EXPECT_TRUE(reports(k.run(blocks_of(1, 4), out, in.address + 4, 3), MisalignedAddress, {}));
}

}  // namespace
}  // namespace texc::sim
