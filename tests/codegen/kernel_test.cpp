// Compiled kernels at their limits: memory, threads, failures and wrapping.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include "measure/random_inputs.h"
#include "support/errors.h"
#include "support/programs.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

Kernel compile(std::string_view text, BuildOptions options = {}) {
  const Program program = parse_program(text);
  options.schedule = program.schedule;
  return build(program.inputs, program.outputs, options);
}

/// A copy of an array that starts or ends at a page which may not be touched.
class Fenced {
 public:
  Fenced(const Array& array, bool at_end)
      : bytes_(static_cast<std::size_t>(array.size()) * size_of(array.dtype())),
        mapped_((bytes_ / page + 3) * page),
        memory_(static_cast<char*>(
                    mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                [size = mapped_](char* memory) { munmap(memory, size); }),
        view_(memory_.get() + (at_end ? mapped_ - page - bytes_ : page), array.dtype(),
              array.shape()) {
    mprotect(memory_.get() + page, mapped_ - 2 * page, PROT_READ | PROT_WRITE);
    std::memcpy(view_.data(), array.data(), bytes_);
  }
  const View& view() const { return view_; }

 private:
  static constexpr std::size_t page = 65536;
  std::size_t bytes_;
  std::size_t mapped_;
  std::shared_ptr<char> memory_;
  View view_;
};

TEST(Kernel, TouchesNothingOutsideItsArguments) {
  const Program program = parse_program(R"(
placeholder A: float32[n, m]
placeholder bytes: uint8[n, m]
compute padded[i: n, j: m + 2] = select(j >= 1 and j <= m, A[i, j - 1], 0)
compute halved[i: n, j: (m + 1) // 2] = A[i, 2 * j] + A[n - 1 - i, m - 1 - j]
compute turned[j: m, i: n] = bytes[i, j]
compute gram[i: n, j: n] = sum(A[i, k] * A[j, k], axis=k: 0..m)
compute least[i: n] = min(bytes[i, k], axis=k: 0..m)
output padded, halved, turned, gram, least
)");
  const Kernel dynamic = build(program.inputs, program.outputs);
  for (const Sizes& sizes :
       {Sizes{{"n", 1}, {"m", 1}}, Sizes{{"n", 16}, {"m", 31}}, Sizes{{"n", 37}, {"m", 67}}}) {
    const std::vector<Array> inputs = measure::random_inputs(program, sizes, 1);
    const std::vector<Array> expected =
        interpret(program.inputs, program.outputs, {inputs[0], inputs[1]});
    for (const Kernel& kernel :
         {dynamic, build(program.inputs, program.outputs, {.sizes = sizes})}) {
      for (const bool at_end : {false, true}) {
        std::vector<Fenced> fenced;
        std::vector<View> views;
        for (const auto* arrays : {&inputs, &expected}) {
          for (const Array& array : *arrays)
            views.push_back(fenced.emplace_back(array, at_end).view());
        }
        kernel(std::span(views).first(2), std::span(views).subspan(2));
        for (std::size_t i = 0; i < expected.size(); ++i) {
          EXPECT_TRUE(arrays_agree(Array::copy_of(views[2 + i]), expected[i],
                                   rounding_of(expected[i].dtype())));
        }
      }
    }
  }
}

constexpr std::string_view row_sums = R"(
placeholder A: int64[n, 1000]
compute twice[i: n, j: 1000] = 2 * A[i, j]
compute S[i: n] = sum(twice[i, k], axis=k: 0..1000)
output S
schedule {
  parallel twice.i
  parallel S.i
}
)";

bool sums_rows(const Kernel& kernel, std::int64_t value) {
  const std::vector<std::int64_t> a(40'000, value);
  const Array sums = kernel.run({view(a.data(), {40, 1000})})[0];
  return std::ranges::count(sums.values<std::int64_t>(), 2000 * value) == 40;
}

TEST(Kernel, IsBuiltAndCalledFromManyThreadsAtOnce) {
  const Kernel shared = compile(row_sums, {.threads = 3});
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (int t = 0; t < 4; ++t) {
      callers.emplace_back([&, t] {
        const Kernel own = compile(row_sums);
        for (int call = 0; call < 50; ++call)
          right += sums_rows(call % 2 == 0 ? shared : own, t + call) ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(right, 200);
}

TEST(Kernel, WorksAfterFork) {
  const Kernel kernel = compile(row_sums, {.threads = 2});
  ASSERT_TRUE(sums_rows(kernel, 1));
  const pid_t child = fork();
  if (child == 0) _exit(sums_rows(kernel, 2) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Kernel, ReportsABadIndexFromAnyThreadOrLaneAndRunsAgain) {
  const Kernel gather = compile(R"(
placeholder table: float32[n]
placeholder ids: int32[m]
compute B[i: m] = table[ids[i]]
output B
schedule {
  split B.i 8
  parallel B.i_outer
  vectorize B.i_inner
}
)",
                                {.threads = 2});
  const std::vector<float> table{5, 6, 7};
  std::vector<std::int32_t> ids(1003, 2);
  const auto call = [&] {
    return gather.run({view(table.data(), {3}), view(ids.data(), {1003})})[0];
  };
  for (const std::size_t at : {0, 501, 1002}) {
    ids[at] = -4;
    EXPECT_TRUE(refuses(call, {"table", "index -4", "extent 3"}));
    ids[at] = 0;
    EXPECT_EQ(call().values<float>()[at], 5);
  }
}

TEST(Kernel, ChecksAnIndexThatAnInlinedStageIgnores) {
  const Kernel kernel = compile(
      "placeholder ids: int32[1]\ncompute ones[i: 3] = 1\ncompute B[i: 1] = ones[ids[i]]\noutput "
      "B");
  const std::int32_t id = 3;
  EXPECT_TRUE(refuses([&] { kernel.run({view(&id, {1})}); }, {"ones", "index 3"}));
}

TEST(Kernel, RefusesAnIntermediateThatCannotExist) {
  const Kernel kernel = compile(
      "var n\ncompute big[i: n, j: n] = 1\ncompute B[] = big[0, 0]\noutput B\nschedule {\n}");
  EXPECT_TRUE(refuses([&] { kernel.run({}, {{"n", std::int64_t{1} << 40}}); }, {"out of memory"}));
  EXPECT_TRUE(refuses([&] { kernel.run({}, {{"n", std::int64_t{1} << 26}}); }, {"out of memory"}));
  EXPECT_EQ(kernel.run({}, {{"n", 2}})[0].values<std::int64_t>()[0], 1);
}

TEST(Kernel, ArithmeticOnAxesWraps) {
  const std::string text = R"(
placeholder A: int64[n]
compute hash[i: n] = (i * 6364136223846793005 + 1442695040888963407) // 4294967296 % 1000
compute scaled[i: n] = i * 35184372088832
compute B[i: n] = scaled[i] * 3145728 // 3 + int64(i * 35184372088832 * 1048576 >= 0) + A[hash[i] % n]
output B
)";
  EXPECT_TRUE(matches_interpreter(text, {{"n", 70}}));
  EXPECT_TRUE(matches_interpreter(text, {{"n", 70}}, {.dynamic = true}));
}

TEST(Kernel, ABadIndexLeavesAnInPlaceBaseAsItWas) {
  const Kernel add = compile(R"(
placeholder base: float32[rows, d]
placeholder ids: int64[n]
placeholder updates: float32[n, d]
let S = index_add(base, ids, updates)
output S
)");
  std::vector<float> base{1, 2, 3, 4};
  const std::vector<float> updates{10, 20, 30, 40};
  std::vector<std::int64_t> ids{1, 2};
  const auto call = [&] {
    add({view(base.data(), {2, 2}), view(ids.data(), {2}), view(updates.data(), {2, 2})},
        {view(base.data(), {2, 2})});
  };
  EXPECT_TRUE(refuses(call, {"index 2", "position [1"}));
  EXPECT_EQ(base, (std::vector<float>{1, 2, 3, 4}));
  ids[1] = 1;
  call();
  EXPECT_EQ(base, (std::vector<float>{1, 2, 43, 64}));
}

TEST(Kernel, AnOutputMayBeItsInputOnlyWhereThatIsSafe) {
  std::vector<float> x(100);
  std::iota(x.begin(), x.end(), 0);
  const View both = view(x.data(), {100});
  compile("placeholder X: float32[n]\ncompute Y[i: n] = X[i] * 2\noutput Y")({both}, {both});
  EXPECT_EQ(x[99], 198);
  const Kernel reverse =
      compile("placeholder X: float32[n]\ncompute Y[i: n] = X[n - 1 - i]\noutput Y");
  EXPECT_TRUE(refuses([&] { reverse({both}, {both}); }, {"overlap"}));
}

TEST(Kernel, AScatterGivesTheSameBitsAtAnyThreadCount) {
  const Program program = parse_program(R"(
var segments
placeholder data: float32[n, d]
placeholder ids: int32[n]
let S = unsorted_segment_sum(data, ids, num_segments=segments)
output S
)");
  for (const std::int64_t segments : {7, 3000}) {
    const Sizes sizes{{"n", 4000}, {"d", 40}, {"segments", segments}};
    const std::vector<Array> in = measure::random_inputs(program, sizes, 1);
    for (const Sizes& fixed : {sizes, Sizes()}) {
      const auto with = [&](int threads) {
        return build(program.inputs, program.outputs, {.sizes = fixed, .threads = threads})
            .run({in[0], in[1]}, sizes)[0];
      };
      for (const int threads : {2, 5, 16})
        EXPECT_TRUE(arrays_agree(with(threads), with(1))) << threads << " threads";
    }
  }
}

}  // namespace
}  // namespace texc::test
