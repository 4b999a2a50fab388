// The race detector keeps only a few accesses for each byte. Here it meets random programs, and is
// compared with a search of all pairs.

#include <algorithm>
#include <random>

#include "simulator/harness.h"

namespace texc::sim {
namespace {

constexpr int kThreads = 96;
constexpr int kSteps = 6;
constexpr int kBytes = 8;

enum Barrier : std::uint8_t { None, OfWarp, OfBlock };

/// What a thread does at a step. Each write has a value of its own.
struct Action {
  int bytes = 0;
  int offset = 0;
  int value = 0;  ///< Zero for a read.
};

constexpr const char* kInterpreter = R"(
  __shared__ __align__(8) char local[8];
  if (t < 8) local[t] = 0;
  __syncthreads();
  for (int step = 0; step < 6; ++step) {
    const int3 action = actions[(blockIdx.x * 6 + step) * blockDim.x + t];
    int sink;
    char* p = (global ? global : local) + action.y;
    if (action.x == 1 && action.z) asm volatile("st.u8 [%0], %1;" :: "l"(p), "r"(action.z));
    if (action.x == 4 && action.z) asm volatile("st.u32 [%0], %1;" :: "l"(p), "r"(action.z * 0x01010101));
    if (action.x == 1 && !action.z) asm volatile("ld.u8 %0, [%1];" : "=r"(sink) : "l"(p));
    if (action.x == 4 && !action.z) asm volatile("ld.u32 %0, [%1];" : "=r"(sink) : "l"(p));
    if (barriers[step] == 1) __syncwarp();
    if (barriers[step] == 2) __syncthreads();
  })";

struct Script {
  std::vector<Barrier> barriers;  ///< After each step.
  std::vector<Action> actions;    ///< By block, step and thread.
  std::vector<int> busy;          ///< The places of the actions that do something.

  bool are_ordered(int first, int second, bool in_global) const {
    if (first / (kSteps * kThreads) != second / (kSteps * kThreads)) return !in_global;
    if (first % kThreads == second % kThreads) return true;
    const bool same_warp = first % kThreads / 32 == second % kThreads / 32;
    for (int step = first / kThreads % kSteps; step < second / kThreads % kSteps; ++step)
      if (barriers[step] == OfBlock || (barriers[step] == OfWarp && same_warp)) return true;
    return false;
  }

  bool has_race(bool in_global) const {
    for (const int first : busy) {
      for (const int second : busy) {
        const Action& a = actions[first];
        const Action& b = actions[second];
        const bool overlap = a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
        if (first < second && overlap && a.value + b.value != 0 &&
            !are_ordered(first, second, in_global))
          return true;
      }
    }
    return false;
  }
};

/// Mostly reads by a few threads, so that cells overflow and about half the scripts race.
Script random_script(std::mt19937& random, int blocks) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Script script{tabulate(kSteps, [&](int) { return static_cast<Barrier>(below(3)); }),
                std::vector<Action>(blocks * kSteps * kThreads),
                {}};
  const int writes = 1 + below(2);
  for (int i = 0, count = 2 + below(12); i < count; ++i) {
    const int place = below(blocks * kSteps) * kThreads + below(3) * 32 + below(3);
    const int bytes = below(3) == 0 ? 4 : 1;
    script.actions[place] = {bytes, below(kBytes / 4) * 4 + (bytes == 1 ? below(2) : 0),
                             i < writes ? i + 1 : 0};
    script.busy.push_back(place);
  }
  return script;
}

using SimulatedRandomRaces = KernelTest;

TEST_F(SimulatedRandomRaces, AreFoundIfAndOnlyIfThereAreAny) {
  const Loaded k = kernel("const int3* actions, const char* barriers, char* global", kInterpreter);
  constexpr int kTrials = 3000;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  int racing = 0;
  ::testing::internal::CaptureStderr();
  for (int trial = 0; trial < kTrials; ++trial) {
    const int blocks = 1 + trial % 2;
    const bool in_global = trial / 2 % 2 != 0;
    set("TEXC_SIM_ORDER", trial / 4 % 2 != 0 ? "reversed" : "forward");
    const Script script = random_script(random, blocks);
    const bool races = script.has_race(in_global);
    racing += races ? 1 : 0;
    const Result result =
        k.run(blocks_of(blocks, kThreads), Buffer(script.actions), Buffer(script.barriers),
              in_global ? Buffer<char>(kBytes, 0).address : 0);
    EXPECT_TRUE(races ? reports(result, Result::LaunchFailed, {"racing"})
                      : reports(result, Result::Success, {}))
        << "trial " << trial;
  }
  ::testing::internal::GetCapturedStderr();
  EXPECT_GT(std::min(racing, kTrials - racing), kTrials / 4);
}

}  // namespace
}  // namespace texc::sim
