#include "runtime/scratch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "support/errors.h"
#include "texc/host.h"
#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::runtime {
namespace {

constexpr std::size_t limit = Scratch::max_kept_bytes;

TEST(Scratch, ReusesWhatIsReleased) {
  Scratch scratch;
  void* first = scratch.allocate(1000);
  const std::uint64_t mark = scratch.mark();
  auto* second = static_cast<char*>(scratch.allocate(1000));
  EXPECT_GE(second, static_cast<char*>(first) + 1000);
  scratch.release(first);
  EXPECT_EQ(scratch.allocate(500), first);
  scratch.release_since(mark);
  EXPECT_EQ(scratch.allocate(3000), first);
  EXPECT_EQ(scratch.allocate(std::size_t{1} << 60U), nullptr);
}

TEST(Scratch, KeepsWhatFitsWithinItsLimit) {
  Scratch scratch;
  void* small = scratch.allocate(limit / 2);
  void* large = scratch.allocate(limit);
  scratch.release(large);
  scratch.trim();
  EXPECT_EQ(scratch.reserved(), limit / 2 + limit) << "the call is still running";
  scratch.release(small);
  scratch.trim();
  EXPECT_EQ(scratch.reserved(), limit / 2);
  EXPECT_EQ(scratch.allocate(limit / 2), small);
}

/// Each step of a parallel loop has room for a table of `n` floats, but computes only its start.
class ScratchOfACall : public ::testing::Test {
 protected:
  void SetUp() override { set_thread_count(1); }
  void TearDown() override {
    set_thread_count(0);
    set_parallel_for({});
  }

  void call(std::size_t table_bytes) const {
    const auto n = static_cast<std::int64_t>(table_bytes / sizeof(float));
    const Array result = kernel.run({view(ids.data(), {4})}, {{"n", n}})[0];
    EXPECT_TRUE(std::ranges::equal(result.values<float>(), std::vector<float>{0, 0, 1, 3}));
  }
  static std::size_t reserved() { return Scratch::of_this_thread().reserved(); }

  const Program program = parse_program(R"(
var n
placeholder ids: int32[m]
compute table[i: n] = float32(i)
compute B[j: m] = sum(table[k], axis=k: 0..minimum(j, n)) * float32(ids[ids[j]])
output B
schedule {
  parallel B.j
  compute_at table B.j
}
)");
  const Kernel kernel =
      build(program.inputs, program.outputs, {.schedule = program.schedule, .threads = 2});
  std::vector<std::int32_t> ids{1, 1, 1, 1};
};

TEST_F(ScratchOfACall, IsKeptForTheNextUnlessItIsHuge) {
  call(limit / 2);
  const std::size_t kept = reserved();
  EXPECT_GE(kept, limit / 2);
  call(limit / 2);
  EXPECT_EQ(reserved(), kept);
  call(2 * limit);
  EXPECT_LE(reserved(), limit);
}

TEST_F(ScratchOfACall, IsGivenBackAfterAFailure) {
  ids.back() = 77;
  EXPECT_TRUE(test::refuses([&] { call(2 * limit); }, {"77"}));
  EXPECT_LE(reserved(), limit);
}

TEST_F(ScratchOfACall, IsGivenBackByEachThreadThatHelps) {
  std::vector<std::size_t> kept;
  set_thread_count(2);
  set_parallel_for([&](std::int64_t count, const std::function<void(std::int64_t)>& task) {
    for (std::int64_t i = 0; i < count; ++i) {
      std::thread([&] {
        task(i);
        kept.push_back(reserved());
      }).join();
    }
  });
  call(limit / 2);
  EXPECT_GE(std::ranges::max(kept), limit / 2);
  kept.clear();
  call(2 * limit);
  EXPECT_LE(std::ranges::max(kept), limit);
}

}  // namespace
}  // namespace texc::runtime
