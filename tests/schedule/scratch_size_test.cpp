// Blocks are chosen for large sizes. A call with small ones needs scratch memory only for its data.

#include <gtest/gtest.h>

#include <algorithm>
#include <memory_resource>
#include <regex>

#include "support/errors.h"
#include "support/programs.h"
#include "texc/host.h"

namespace texc::test {
namespace {

/// Notes the most scratch memory that is in use at once, while it lives.
class PeakMemory : public std::pmr::memory_resource {
 public:
  PeakMemory() { set_allocator(this); }
  ~PeakMemory() override { set_allocator(nullptr); }
  PeakMemory(const PeakMemory&) = delete;
  PeakMemory& operator=(const PeakMemory&) = delete;

  std::size_t bytes() const { return peak_; }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    peak_ = std::max(peak_, in_use_ += size);
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    in_use_ -= size;
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t in_use_ = 0;
  std::size_t peak_ = 0;
};

/// The peak of one thread in a call on zeros, of a kernel whose sizes are symbolic.
std::size_t scratch_bytes(const std::string& text,
                          const std::vector<std::vector<std::int64_t>>& shapes) {
  const Program program = parse_program(text);
  const Kernel kernel =
      build(program.inputs, program.outputs, {.schedule = program.schedule, .threads = 2});
  std::vector<Array> inputs;
  for (const std::vector<std::int64_t>& shape : shapes)
    std::ranges::fill(inputs.emplace_back(Float32, shape).values<float>(), 0);
  const std::vector<View> views(inputs.begin(), inputs.end());
  const Array output(Float32, kernel.output_shapes(views)[0]);
  set_thread_count(1);
  const PeakMemory peak;
  kernel(views, {output});
  set_thread_count(0);
  return peak.bytes();
}

TEST(ScratchSize, FollowsASmallImageThroughANetwork) {
  const std::string network = R"(placeholder X: float32[1, 3, h, w]
placeholder A: float32[72, 3, 3, 3]
placeholder B: float32[24, 72, 3, 3]
placeholder C: float32[16, 24, 3, 3]
let P = conv(softmax(conv(X, A, padding=1), axis=1), B, padding=1)
let Y = conv(avg_pool(P, kernel=3, stride=1, padding=1), C, padding=1)
output Y
)";
  EXPECT_LT(scratch_bytes(network, {{1, 3, 32, 32}, {72, 3, 3, 3}, {24, 72, 3, 3}, {16, 24, 3, 3}}),
            8 << 20);
}

TEST(ScratchSize, FollowsSmallImagesThroughAGradient) {
  const std::string gradient = R"(placeholder X: float32[n, 32, h, w]
placeholder W: float32[8, 32, 3, 3]
placeholder H: float32[n, 8, (h - 1) // 2 + 1, (w - 1) // 2 + 1]
let Y = conv(X, W, stride=2, padding=1)
let G = gradient(Y, wrt=W, seed=H)
output G
)";
  EXPECT_LT(scratch_bytes(gradient, {{2, 32, 8, 8}, {8, 32, 3, 3}, {2, 8, 4, 4}}), 1 << 20);
}

TEST(ScratchSize, IsFilledByLoopsThatEndWithTheData) {
  const Program program = parse_program(R"(placeholder X: float32[n, c, h + 2, w + 2]
placeholder H: float32[n, m, h, w]
compute G[o: m, i: c, r: 3, s: 3] = sum(
    H[b, o, y, x] * X[b, i, y + r, x + s], axis=(b: 0..n, y: 0..h, x: 0..w))
output G
)");
  const std::string loops = lower(program.inputs, program.outputs,
                                  {.cpu = "haswell", .triple = "x86_64-linux-gnu", .threads = 2});
  EXPECT_TRUE(mentions(loops, {"H_packed"}));
  EXPECT_FALSE(std::regex_search(loops, std::regex(R"(in 0\.\.\d{3,}:)"))) << loops;
}

/// `Y` reads `P` in blocks of 2,048 by 2,048 elements.
std::string in_huge_blocks(const std::string& value, const std::string& directives = "") {
  return R"(placeholder X: float32[h, w]
compute P[y: h, x: w] = sum(X[y, x] * float32(k), axis=k: 0..4)
compute Y[y: h, x: w] = )" +
         value + R"(
output Y
schedule {
  tile Y.y Y.x 2048 2048
  compute_at P Y.x_outer
  split P.x 8
  reorder P y x_outer k x_inner
  vectorize P.x_inner
)" + directives +
         "}\n";
}

TEST(ScratchSize, FollowsTheDataInAnyBlock) {
  for (const std::string& text : {
           in_huge_blocks("P[y, x]"),
           in_huge_blocks(
               "select(y > 1, P[y - 2, x], 0) + select(x > 0, P[y, x - 1], 0) + P[y, x]"),
           in_huge_blocks("P[h - 1 - y, w - 1 - x]"),
           in_huge_blocks("P[y, x]", "layout P x/8 y x%8\n"),
       }) {
    EXPECT_LT(scratch_bytes(text, {{9, 13}}), 4096) << text;
    for (const Sizes& sizes :
         {Sizes{{"h", 9}, {"w", 13}}, Sizes{{"h", 2051}, {"w", 3}}, Sizes{{"h", 3}, {"w", 2051}}})
      EXPECT_TRUE(matches_interpreter(text, sizes, {.dynamic = true})) << text;
  }
}

TEST(ScratchSize, IsConstantForABlockThatSuitsTheCache) {
  const Program program = parse_program(R"(placeholder X: float32[h, w]
compute P[y: h, x: w] = X[y, x] * 2
compute Y[y: h, x: w] = P[y, x] + 1
output Y
schedule {
  tile Y.y Y.x 32 100
  compute_at P Y.x_outer
}
)");
  EXPECT_TRUE(mentions(lower(program.inputs, program.outputs, {.schedule = program.schedule}),
                       {"[32, 100]"}));
}

}  // namespace
}  // namespace texc::test
