#include "texc/host.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "runtime/thread_pool.h"
#include "support/errors.h"
#include "support/files.h"
#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::test {
namespace {

constexpr std::int64_t rows = 100;

/// A gather with a parallel loop and an intermediate tensor, planned for four threads.
class Host : public ::testing::Test {
 protected:
  void TearDown() override {
    set_thread_count(0);
    set_parallel_for({});
    set_allocator(nullptr);
  }

  /// Whether the kernel gives the right answer.
  bool works() const {
    const Array result = kernel.run({view(table.data(), {3}), view(ids.data(), {rows})})[0];
    return std::ranges::count(result.values<float>(), 14.0F) == rows;
  }

  /// A parallel-for with a thread for each task, which records how many it was given.
  ParallelFor recording() {
    return [this](std::int64_t count, const std::function<void(std::int64_t)>& task) {
      counts.push_back(count);
      std::vector<std::jthread> threads;
      for (std::int64_t i = 0; i < count; ++i) threads.emplace_back(task, i);
    };
  }

  const Program program = parse_program(R"(
placeholder table: float32[n]
placeholder ids: int32[m]
compute twice[i: n] = 2 * table[i]
compute B[i: m] = twice[ids[i]]
output B
schedule {
  parallel B.i
}
)");
  const Kernel kernel =
      build(program.inputs, program.outputs, {.schedule = program.schedule, .threads = 4});
  const std::vector<float> table{5, 6, 7};
  std::vector<std::int32_t> ids = std::vector<std::int32_t>(rows, 2);
  std::vector<std::int64_t> counts;
};

TEST_F(Host, RunsLoopsOnItsOwnThreads) {
  set_parallel_for(recording());
  EXPECT_TRUE(works());
  set_parallel_for({});
  EXPECT_TRUE(works());
  EXPECT_EQ(counts, std::vector<std::int64_t>{4});
}

TEST_F(Host, IsNotAskedForThreadsBelowTheSizeThatTheScheduleNames) {
  set_parallel_for(recording());
  for (const std::int64_t least : {rows, rows - 1}) {
    const Kernel sparing =
        build(program.inputs, program.outputs,
              {.schedule = Schedule().parallel_above("B.i", least), .threads = 4});
    const Array result = sparing.run({view(table.data(), {3}), view(ids.data(), {rows})})[0];
    EXPECT_EQ(std::ranges::count(result.values<float>(), 14.0F), rows);
    EXPECT_EQ(counts.size(), least < rows ? 1 : 0);
  }
}

TEST_F(Host, LimitsTheThreadsOfKernelsAlreadyBuilt) {
  set_parallel_for(recording());
  for (const int threads : {1, 3, 9, 0}) {
    set_thread_count(threads);
    EXPECT_TRUE(works());
  }
  EXPECT_EQ(counts, (std::vector<std::int64_t>{3, 4, 4}));
  EXPECT_TRUE(refuses([] { set_thread_count(-1); }, {"threads", "-1"}));
}

TEST_F(Host, SetsTheThreadsThatBuildPlansFor) {
  set_thread_count(5);
  EXPECT_EQ(thread_count(), 5);
  const Kernel planned = build(program.inputs, program.outputs, {.schedule = program.schedule});
  set_thread_count(0);
  set_parallel_for(recording());
  planned.run({view(table.data(), {3}), view(ids.data(), {rows})});
  EXPECT_EQ(counts, std::vector<std::int64_t>{5});
}

TEST_F(Host, ScopesAParallelForToOneThread) {
  {
    const ParallelScope scope(recording());
    EXPECT_TRUE(std::async(std::launch::async, [&] { return works(); }).get());
    {
      const ParallelScope own_threads({});
      EXPECT_TRUE(works());
    }
    EXPECT_TRUE(counts.empty());
    EXPECT_TRUE(works());
  }
  EXPECT_TRUE(works());
  EXPECT_EQ(counts.size(), 1);
}

TEST_F(Host, LimitsTheThreadsOfOneCaller) {
  set_parallel_for(recording());
  {
    const ThreadLimitScope scope(2);
    EXPECT_TRUE(works());
    EXPECT_TRUE(std::async(std::launch::async, [&] { return works(); }).get());
  }
  EXPECT_TRUE(works());
  EXPECT_EQ(counts, (std::vector<std::int64_t>{2, 4, 4}));
}

TEST_F(Host, HearsOfFailuresOnEitherSide) {
  set_parallel_for([](std::int64_t, const auto&) { throw std::domain_error("no threads"); });
  EXPECT_THROW(works(), std::domain_error);
  set_parallel_for([](std::int64_t, const auto&) {});
  EXPECT_TRUE(refuses([&] { works(); }, {"parallel-for", "without running"}));
  set_parallel_for(recording());
  ids.back() = 77;
  EXPECT_TRUE(refuses([&] { works(); }, {"twice", "77"}));
}

struct CountingAllocator : std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (blocks == allowed) throw std::bad_alloc();
    ++blocks;
    in_use += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    in_use -= bytes;
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int allowed = -1;
  std::atomic<int> blocks = 0;
  std::atomic<std::size_t> in_use = 0;
};

TEST_F(Host, SuppliesResultsAndScratchAndGetsThemBack) {
  CountingAllocator allocator;
  set_allocator(&allocator);
  EXPECT_TRUE(works());
  EXPECT_EQ(allocator.blocks, 2);
  ids.back() = 77;
  EXPECT_TRUE(refuses([&] { works(); }, {"77"}));
  {
    const Array outlives_the_setting(Float32, {10});
    set_allocator(nullptr);
    EXPECT_EQ(allocator.in_use, 40);
  }
  EXPECT_EQ(allocator.in_use, 0);
}

TEST_F(Host, MayRefuseMemory) {
  for (const int allowed : {0, 1}) {
    CountingAllocator allocator;
    allocator.allowed = allowed;
    set_allocator(&allocator);
    EXPECT_TRUE(refuses([&] { works(); }, {"out of memory", "host's allocator"}));
    EXPECT_EQ(allocator.in_use, 0);
  }
}

TEST(OwnThreads, FollowTheAffinity) {
  const auto pinned = [] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return thread_count();
  };
  EXPECT_EQ(std::async(std::launch::async, pinned).get(), 1);
}

TEST(OwnThreads, SleepWhenIdleAndLeaveSignalsToTheHost) {
  runtime::parallel_for(2, 0, 2, [](void*, std::int64_t, std::int64_t) { return true; }, nullptr);
  const auto sleeping_worker = [] {
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string status = read_file(thread.path() / "status");
      if (mentions(status, {"texc worker", "(sleeping)"})) return status;
    }
    return std::string();
  };
  std::string status;
  for (int look = 0; look < 6000 && (status = sleeping_worker()).empty(); ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  ASSERT_FALSE(status.empty());
  const std::uint64_t blocked = std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
  EXPECT_NE(blocked & (1U << (SIGINT - 1U)), 0);
  EXPECT_EQ(blocked & (1U << (SIGSEGV - 1U)), 0);
}

}  // namespace
}  // namespace texc::test
