// Bad indices as device assertions. One ends the context, so each happens in a process of its own.

#include <gtest/gtest.h>

#include <cctype>
#include <cstdlib>
#include <limits>

#include "cuda_runtime/handmade.h"
#include "support/cuda.h"
#include "support/errors.h"
#include "texc/gradient.h"

namespace texc::test {
namespace {

constexpr cuda::CallOptions asserting{.on_fault = cuda::OnFault::Assert};

class CudaAssertions : public CudaTest {
 protected:
  CudaAssertions() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Calls a program of `table` and `rows` whose second index is `index`.
  Array call(const Tensor& output, std::int64_t index) const {
    const Array indices(Int64, {2});
    indices.values<std::int64_t>()[0] = 0;
    indices.values<std::int64_t>()[1] = index;
    const Kernel kernel = build({table, rows}, {output}, {.target = Device::Cuda});
    return kernel.run({on_device({5, 6, 7}), cuda::to_device(indices)})[0];
  }

  /// Ends the process with the status 0 if the driver tells of an assertion.
  [[noreturn]] void call_and_exit(const Tensor& output, std::int64_t index) const {
    const cuda::CallScope scope(asserting);
    std::_Exit(refuses([&] { on_host(call(output, index)); }, {"CUDA_ERROR_ASSERT"}) ? 0 : 1);
  }

  const Tensor table = placeholder({3}, Float32, "table");
  const Tensor rows = placeholder({2}, Int64, "rows");
  const Tensor picked = compute({2}, [&](const Expr& i) { return table(rows(i)); }, "picked");
};

TEST_F(CudaAssertions, LeaveGoodCallsAndOtherCallersAlone) {
  {
    const cuda::CallScope scope(asserting);
    EXPECT_EQ(on_host(call(picked, 2)), (Numbers{5, 7}));
  }
  EXPECT_TRUE(refuses([&] { on_host(call(picked, 77)); }, {"table", "77"}));
  EXPECT_EQ(on_host(call(picked, 1)), (Numbers{5, 6}));
}

TEST_F(CudaAssertions, SayWhatTheErrorWouldHaveSaid) {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  const std::string message = error_of([&] { on_host(call(picked, lowest)); });
  EXPECT_TRUE(mentions(message, {"table", "-9223372036854775808"}));
  std::string pattern;
  for (const char c : message) pattern += std::isalnum(c) != 0 ? c : '.';
  EXPECT_EXIT(call_and_exit(picked, lowest), ::testing::ExitedWithCode(0),
              "Assertion `" + pattern + "` failed");
}

TEST_F(CudaAssertions, PickTheirOwnMessageAndStopACallBeforeItsExternStage) {
  const Tensor other = constant(array_of(Float32, {200}, Numbers(200, 1)), "other");
  const Tensor both = compute({2}, [&](const Expr& i) { return other(rows(i)) + table(rows(i)); });
  const Tensor seen = extern_stage({both}, {placeholder({})}, [](auto, auto) { std::_Exit(2); })[0];
  EXPECT_EXIT(call_and_exit(seen, 10), ::testing::ExitedWithCode(0), "Assertion `.*table.* 10 ");
  EXPECT_EXIT(call_and_exit(seen, -1), ::testing::ExitedWithCode(0), "Assertion `.*other.* -1 ");
}

TEST_F(CudaAssertions, HoldInBackwardPasses) {
  const Tensor slope = gradient({picked}, {table}).at(0);
  EXPECT_EXIT(call_and_exit(slope, 100), ::testing::ExitedWithCode(0), "Assertion `.*table.*100");
}

}  // namespace
}  // namespace texc::test
