// Many threads that build, call and change settings at once. These check the results, and
// ./dev sanitize runs them under ThreadSanitizer too.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <thread>

#include "support/cuda.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/networks.h"
#include "support/programs.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

constexpr int thread_total = 4;

/// Runs `work(0)` to `work(thread_total - 1)`, all from the same moment.
void at_once(const std::function<void(int)>& work) {
  std::latch start(thread_total);
  std::vector<std::jthread> threads;
  for (int t = 0; t < thread_total; ++t) {
    threads.emplace_back([&, t] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(t));
    });
  }
}

/// It has two parallel loops with scratch memory between them, and an index to check.
Program scaled_sums(int factor) {
  return parse_program(R"(
placeholder A: int64[n, 500]
placeholder rows: int32[n]
compute scaled[i: n, j: 500] = A[rows[i], j] * )" +
                       std::to_string(factor) + R"(
compute S[i: n] = sum(scaled[i, k], axis=k: 0..500)
output S
schedule {
  parallel scaled.i
  parallel S.i
})");
}

Kernel kernel_of(const Program& program) {
  return build(program.inputs, program.outputs, {.schedule = program.schedule, .threads = 3});
}

/// What a kernel of `scaled_sums` multiplies by, or -1 if its rows disagree.
std::int64_t factor_of(const Kernel& kernel, std::int32_t row = 1) {
  constexpr std::int64_t n = 24;
  const std::vector<std::int64_t> ones(n * 500, 1);
  const std::vector<std::int32_t> rows(n, row);
  const Array result =
      run_from_host(kernel, {view(ones.data(), {n, 500}), view(rows.data(), {n})})[0];
  const std::span sums = result.values<std::int64_t>();
  return std::ranges::count(sums, sums[0]) == n ? sums[0] / 500 : -1;
}

TEST(Concurrency, TheFirstBuildsOfAProcessMayComeTogether) {
  at_once([](int t) {
    for (int factor = 3 * t; factor < 3 * t + 3; ++factor) {
      EXPECT_EQ(factor_of(kernel_of(scaled_sums(factor))), factor);
    }
  });
}

TEST(Concurrency, OneProgramIsBuiltSavedAndExportedByAll) {
  const Program program = scaled_sums(7);
  const Kernel shared = kernel_of(program);
  at_once([&](int t) {
    EXPECT_EQ(factor_of(build(program.inputs, program.outputs, {.threads = t + 1})), 7);
    EXPECT_EQ(factor_of(deserialize(serialize(shared))), 7);
    EXPECT_EQ(factor_of(kernel_of(parse_onnx(serialize_onnx(program)))), 7);
  });
}

TEST(Concurrency, ModelsAreCompiledInLayersAndDifferentiated) {
  Weights weights;
  const Tensor x = placeholder({3, 16}, Float32, "x");
  const Tensor y = weights.dense(op("tanh", {weights.dense(x, 16)}), 16);
  at_once([&](int t) {
    EXPECT_TRUE(
        matches_interpreter({{x}, t % 2 == 0 ? std::vector{y} : gradient({y}, {x}, {x})}, {}));
  });
}

TEST(Concurrency, TheCacheIsFilledAndHit) {
  const TemporaryFolder folder;
  setenv("TEXC_CACHE_DIR", folder.path().c_str(), 1);
  setenv("TEXC_CACHE", "on", 1);
  std::atomic<int> hits = 0;
  at_once([&](int t) {
    for (int round = 0; round < 6; ++round) {
      const int factor = (t + round) % 3;
      const Program program = scaled_sums(factor);
      const auto count = [&](std::string_view pass, double) { hits += pass == "read stored code"; };
      EXPECT_EQ(factor_of(build(program.inputs, program.outputs, {.on_pass = count})), factor);
    }
  });
  setenv("TEXC_CACHE", "off", 1);
  EXPECT_GE(hits, 3 * thread_total);
}

TEST(Concurrency, FirstCallsCompileMoreVersionsThanAKernelOrTheCacheKeeps) {
  const TemporaryFolder folder;
  const std::filesystem::path old_entry = folder / (std::string(64, '0') + ".texc");
  write_file(old_entry, std::string(760 << 10, ' '));
  setenv("TEXC_CACHE_DIR", folder.path().c_str(), 1);
  setenv("TEXC_CACHE_MB", "1", 1);
  setenv("TEXC_CACHE", "on", 1);
  const Program program = parse_program(R"(
placeholder X: int64[n, a, b]
compute S[i: n] = sum(X[i, j, k], axis=(j: 0..a, k: 0..b))
output S)");
  const Kernel kernel = build(program.inputs, program.outputs);
  constexpr std::int64_t n = 20'000;
  const std::vector<std::int64_t> ones(n * 9 * 9, 1);
  const auto check = [&](std::int64_t a, std::int64_t b) {
    const Array sums = kernel.run({view(ones.data(), {n, a, b})})[0];
    EXPECT_EQ(std::ranges::count(sums.values<std::int64_t>(), a * b), n);
  };
  at_once([&](int t) {
    for (int shape = t; shape < 9 * 9; shape += thread_total) {
      check(3, 3);  // All want this one at once, and it stays in use.
      check(shape / 9 + 1, shape % 9 + 1);
    }
  });
  setenv("TEXC_CACHE", "off", 1);
  unsetenv("TEXC_CACHE_MB");
  EXPECT_FALSE(std::filesystem::exists(old_entry));
}

TEST(Concurrency, AFailureReachesOnlyItsOwnCaller) {
  const std::array kernels{kernel_of(scaled_sums(2)), kernel_of(scaled_sums(3))};
  at_once([&](int t) {
    for (int call = 0; call < 100; ++call) {
      const Kernel& kernel = kernels.at(call % 2);
      if (call % thread_total != t) {
        EXPECT_EQ(factor_of(kernel), 2 + call % 2);
      } else {
        EXPECT_TRUE(refuses([&] { factor_of(kernel, 100 + t); }, {std::to_string(100 + t)}));
      }
    }
  });
}

TEST(Concurrency, SettingsChangeUnderRunningCalls) {
  const ParallelFor on_new_threads = [](std::int64_t count, const auto& task) {
    std::vector<std::jthread> threads;
    for (std::int64_t i = 0; i < count; ++i) threads.emplace_back(std::cref(task), i);
  };
  const Kernel kernel = kernel_of(scaled_sums(5));
  at_once([&](int t) {
    for (int call = 0; call < 150; ++call) {
      if (t == 0) set_thread_count(call % 4);
      if (t == 1) set_parallel_for(call % 3 == 0 ? on_new_threads : ParallelFor());
      if (t == 2) set_allocator(call % 2 == 0 ? std::pmr::new_delete_resource() : nullptr);
      std::optional<ParallelScope> own;
      if (t == 3 && call % 5 == 0) own.emplace(on_new_threads);
      EXPECT_EQ(factor_of(kernel), 5);
    }
  });
  set_thread_count(0);
  set_parallel_for({});
  set_allocator(nullptr);
}

TEST(Concurrency, AKernelIsFreedByWhicheverThreadIsLast) {
  for (int round = 0; round < 5; ++round) {
    std::vector<std::optional<Kernel>> copies(thread_total, kernel_of(scaled_sums(round)));
    at_once([&](int t) {
      EXPECT_EQ(factor_of(*copies[t]), round);
      copies[t].reset();
    });
  }
}

TEST(Concurrency, OperatorsAreRegisteredAndCalled) {
  const Array x = make_array(Float32, {3}, "1 -2 3");
  at_once([&](int t) {
    Operator mine = find_operator("negative");
    mine.name = "negative_" + std::to_string(t);
    register_operator(mine);
    EXPECT_TRUE(arrays_agree(run_operator("abs", {x})[0], make_array(Float32, {3}, "1 2 3")));
    EXPECT_TRUE(arrays_agree(run_operator(mine.name, {x})[0], make_array(Float32, {3}, "-1 2 -3")));
  });
}

TEST(Concurrency, OperatorsGetMoreAttributesThanTheirCacheKeeps) {
  const Array x = make_array(Float64, {1}, "-1");
  at_once([&](int t) {
    // Two threads want each, and then all come back to those that were dropped.
    for (int call = 0; call < 200; ++call) {
      const double alpha = 2.5 + 2 * (call % 180) + t % 2;
      EXPECT_EQ(run_operator("leaky_relu", {x}, {{"alpha", alpha}})[0].values<double>()[0], -alpha);
    }
  });
}

using ConcurrencyOnGpu = CudaTest;

TEST_F(ConcurrencyOnGpu, KernelsAreBuiltAndCalled) {
  const auto for_gpu = [](int factor) {
    const Program program = scaled_sums(factor);
    return build(program.inputs, program.outputs, {.target = Device::Cuda});
  };
  const Kernel shared = for_gpu(9);
  rlimit before{};
  getrlimit(RLIMIT_STACK, &before);
  at_once([&](int t) {
    EXPECT_EQ(factor_of(shared), 9);
    EXPECT_EQ(factor_of(for_gpu(t)), t);
    EXPECT_TRUE(refuses([&] { factor_of(shared, 100 + t); }, {std::to_string(100 + t)}));
  });
  // Left to itself, NVRTC raises this for the whole process, and two calls restore each other's.
  rlimit after{};
  getrlimit(RLIMIT_STACK, &after);
  EXPECT_EQ(after.rlim_cur, before.rlim_cur);
}

}  // namespace
}  // namespace texc::test
