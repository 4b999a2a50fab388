#include "runtime/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace texc::runtime {
namespace {

bool count_steps(void* context, std::int64_t begin, std::int64_t end) {
  for (std::int64_t i = begin; i < end; ++i) ++static_cast<std::atomic<int>*>(context)[i];
  return true;
}

TEST(ThreadPool, RunsEachStepOnce) {
  for (const int threads : {1, 2, 7}) {
    for (const std::int64_t steps : {0, 1, 2, 5, 1000}) {
      std::vector<std::atomic<int>> counts(steps + 3);
      for (int loop = 0; loop < 100; ++loop)
        ASSERT_TRUE(parallel_for(threads, 3, steps + 3, count_steps, counts.data()));
      EXPECT_EQ(std::count(counts.begin(), counts.end(), 100), steps);
      EXPECT_EQ(counts[2], 0);
    }
  }
}

TEST(ThreadPool, WakesAWorkerThatHasGoneToSleep) {
  // Neither step can end until the other has begun.
  const RangeFunction meet = [](void* context, std::int64_t, std::int64_t) {
    auto& arrived = *static_cast<std::atomic<int>*>(context);
    for (++arrived; arrived < 2;) std::this_thread::yield();
    return true;
  };
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived = 0;
    EXPECT_TRUE(parallel_for(2, 0, 2, meet, &arrived));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST(ThreadPool, PassesOnAFailure) {
  const RangeFunction fail_late = [](void*, std::int64_t, std::int64_t end) { return end < 90; };
  EXPECT_FALSE(parallel_for(3, 0, 100, fail_late, nullptr));
  EXPECT_TRUE(parallel_for(3, 0, 50, fail_late, nullptr));
}

}  // namespace
}  // namespace texc::runtime
