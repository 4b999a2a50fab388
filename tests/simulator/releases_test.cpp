// Data that one block hands to another, through fences or through releases and acquires.

#include <numeric>

#include "simulator/race_harness.h"

namespace texc::sim {
namespace {

using SimulatedReleases = RaceTest;

const std::string kMacros = R"(
#define LOAD(how, from) [&] { int v; asm volatile("ld." how ".s32 %0, [%1];" : "=r"(v) : "l"(from) : "memory"); return v; }()
#define STORE(how, to, v) asm volatile("st." how ".s32 [%0], %1;" :: "l"(to), "r"(v) : "memory")
)";

/// The first block to take a ticket writes `g[1]` and runs `send`. The second runs `receive` and
/// reads `g[1]`. The flag is `g[2]`.
std::string handover(const std::string& send, const std::string& receive) {
  return kMacros + "if (atomicAdd(g, 1) == 0) { g[1] = 7; " + send + " } else { " + receive +
         " out = g[1]; }";
}

const std::string kRelease = R"(STORE("release.gpu", g + 2, 1);)";
const std::string kAcquire = R"(while (LOAD("acquire.gpu", g + 2) == 0) __nanosleep(20);)";
const std::string kStore = R"(STORE("relaxed.gpu", g + 2, 1);)";
const std::string kPoll = R"(while (LOAD("relaxed.gpu", g + 2) == 0) {})";

std::string either(const std::string& right, const std::string& wrong) {
  return "if (mended) {" + right + "} else {" + wrong + "}";
}

TEST_F(SimulatedReleases, NeedBothSides) {
  const Shape shape = blocks_of(2, 1);
  expect_race(shape, handover(either(kRelease, kStore), kAcquire),
              {"of block", "has not been released and then acquired"});
  expect_race(shape, handover(kRelease, either(kAcquire, kPoll)));
  expect_race(shape, handover("if (mended) __threadfence();" + kStore, kAcquire));
  expect_race(shape, handover(kRelease, kPoll + "if (mended) __threadfence();"));
}

TEST_F(SimulatedReleases, NeedTheirFencesOnTheInside) {
  const std::string fence = R"(asm volatile("fence.acq_rel.gpu;" ::: "memory");)";
  const Shape shape = blocks_of(2, 1);
  expect_race(shape, handover(either(fence + kStore, kStore + fence), kAcquire));
  expect_race(shape, handover(kRelease, either(kPoll + fence, fence + kPoll)));
  expect_race(shape, handover(kRelease + "if (!mended) g[1] = 8;", kAcquire));
}

TEST_F(SimulatedReleases, NeedTheSameAddressAndTheScopeOfTheDevice) {
  const Shape shape = blocks_of(2, 1);
  expect_race(shape, handover(kRelease, R"(LOAD("acquire.gpu", g + (mended ? 2 : 3));)"));
  expect_race(shape, handover(either(kRelease, "__threadfence_block();" + kStore), kAcquire));
  expect_race(shape, handover(kRelease, either(kAcquire, R"(LOAD("acquire.cta", g + 2);)")));
}

TEST_F(SimulatedReleases, CoverOtherThreadsThroughBarriers) {
  for (const std::string missing : {"0", "1"}) {
    expect_race(blocks_of(2, 64), kMacros + "const int missing = mended ? -1 : " + missing + R"(;
      if (t == 0) s[0] = atomicAdd(g, 1);
      __syncthreads();
      const bool sends = s[0] == 0;
      if (sends && t == 40) g[1] = 7;
      if (missing != 0) __syncthreads();
      if (t == 0 && sends) {)" + kRelease +
                                      "} else if (t == 0) {" + kAcquire + R"(}
      if (missing != 1) __syncthreads();
      if (!sends && t == 50) out = g[1];)");
  }
}

TEST_F(SimulatedReleases, PassAlongAChainOfBlocks) {
  expect_race(blocks_of(4, 1), kMacros + R"(
    const int ticket = atomicAdd(g, 1);
    if (ticket == 0) g[1] = 7;
    if (ticket == 2 && !mended) LOAD("relaxed.gpu", g + 1 + ticket);
    else if (ticket > 0) LOAD("acquire.gpu", g + 1 + ticket);
    STORE("release.gpu", g + 2 + ticket, 1);
    if (ticket == 3) out = g[1];)");
}

TEST_F(SimulatedReleases, GatherAtACounterForTheLastBlock) {
  expect_race(blocks_of(3, 64), R"(
    if (t == 33) g[1 + blockIdx.x] = 7;
    if (mended) __threadfence();
    __syncthreads();
    if (t == 0) s[1] = atomicAdd(g, 1) == gridDim.x - 1;
    __syncthreads();
    __threadfence();
    if (s[1] && t < gridDim.x) out = g[1 + t];)");
}

TEST_F(SimulatedReleases, CarryAScanWithLookBack) {
  constexpr int kBlocks = 80;
  // A tile's state is 1 once it has its own sum, and 2 once it has the sum of all up to its end.
  // Few publish the second, so that the others look back far.
  const Loaded k = kernel("int* values, int* tickets, int* states, int* sums", kMacros + R"(
    const int tile = __shfl_sync(~0u, t == 0 ? atomicAdd(tickets, 1) : 0, 0);
    int value = values[32 * tile + t];
    for (int step = 1; step < 32; step *= 2) {
      const int other = __shfl_up_sync(~0u, value, step);
      if (t >= step) value += other;
    }
    if (t == 31) { sums[2 * tile] = value; STORE("release.gpu", states + tile, 1); }
    for (int end = tile; end > 0; end -= 32) {
      const int other = end - 1 - t;
      int state = 2;
      if (other >= 0) while ((state = LOAD("acquire.gpu", states + other)) == 0) __nanosleep(20);
      const unsigned whole = __ballot_sync(~0u, state == 2);
      const bool counts = other >= 0 && (whole == 0 || t < __ffs(whole));
      value += __reduce_add_sync(~0u, counts ? sums[2 * other + state - 1] : 0);
      if (whole != 0) break;
    }
    if (t == 31 && tile % 50 == 5) { sums[2 * tile + 1] = value; STORE("release.gpu", states + tile, 2); }
    values[32 * tile + t] = value;)");
  std::vector<int> expected = ascending(32 * kBlocks);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  for (const char* order : {"forward", "reversed"}) {
    set("TEXC_SIM_ORDER", order);
    const Buffer<int> values(ascending(32 * kBlocks));
    check(k.run(blocks_of(kBlocks, 32), values, Buffer<int>(1, 0), Buffer<int>(kBlocks, 0),
                Buffer<int>(2 * kBlocks)));
    EXPECT_EQ(values.read(), expected) << order;
  }
}

}  // namespace
}  // namespace texc::sim
