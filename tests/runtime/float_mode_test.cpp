// A host that flushes denormals to zero, and rounds up.

#include "base/float_mode.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <thread>

#include "support/arrays.h"
#include "support/errors.h"
#include "texc/host.h"
#include "texc/kernel.h"
#include "texc/maths.h"
#include "texc/program.h"
#include "texc/saved.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace texc::test {
namespace {

constexpr float denormal = 1e-40F;

/// While one lives, this thread has such a mode.
class OddMode {
 public:
  OddMode() {
    std::fegetenv(&before_);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040U);
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24U);
#endif
  }
  ~OddMode() { std::fesetenv(&before_); }
  OddMode(const OddMode&) = delete;
  OddMode& operator=(const OddMode&) = delete;

 private:
  std::fenv_t before_{};
};

/// `f()`, which must leave the host's mode as it was.
template <typename F>
auto in_odd_mode(F f) {
  const OddMode odd;
  const FloatMode before = FloatMode::of_this_thread();
  auto result = f();
  EXPECT_EQ(FloatMode::of_this_thread(), before);
  return result;
}

TEST(HostFloatMode, DoesNotReachLiterals) {
  const auto literals = [] {
    return std::vector{constant(1e-40, Float32),
                       constant(0.7, Float32),
                       constant(0.1, Float16),
                       constant((std::int64_t{1} << 60) + 1, Float64),
                       constant(Expr(1.0) / 3.0, Float64),
                       constant(Expr(1e-300) * 1e-10, Float64),
                       constant(pow(Expr(1e-155), 2.0), Float64)};
  };
  const std::vector<Expr> expected = literals();
  const std::vector<Expr> actual = in_odd_mode(literals);
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(actual[i].same_as(expected[i])) << i;
  EXPECT_EQ(in_odd_mode([&] { return to_string(expected[0]); }), "1e-40");
}

// A saved kernel holds the cache's key and its entry.
TEST(HostFloatMode, DoesNotReachParsingOrStoredCode) {
  const auto stored = [] {
    const Program program = parse_program(R"(placeholder A: float64[4]
compute B[i: 4] = A[i] * 0.3 + float32(1e-40) + float32(16777217) + 1.0 / 3.0
output B)");
    return serialize(build(program.inputs, program.outputs));
  };
  EXPECT_TRUE(in_odd_mode(stored) == stored());
}

TEST(HostFloatMode, DoesNotReachFoldedConstantsOrTheInterpreter) {
  const Tensor tiny = constant(array_of(Float32, {8}, Numbers(8, denormal)));
  const Tensor A = placeholder({8});
  const Tensor L = compute({8}, [&](const Expr& i) { return log(tiny(i)); });
  const Tensor B = compute({8, 8}, [&](const Expr& i, const Expr& j) { return L(j) + A(i); });
  const Array zeros = array_of(Float32, {8}, Numbers(8, 0));
  const Kernel kernel = in_odd_mode([&] { return build({A}, {B}); });
  EXPECT_NEAR(kernel.run({zeros})[0].values<float>()[0], std::log(denormal), 1e-4);
  const Array interpreted = in_odd_mode([&] { return interpret({A}, {B}, {zeros})[0]; });
  EXPECT_NEAR(interpreted.values<float>()[0], std::log(denormal), 1e-4);
}

class CallersFloatMode : public ::testing::Test {
 protected:
  static constexpr std::int64_t count = 1 << 20;

  CallersFloatMode() { std::ranges::fill(input.values<float>(), denormal); }

  std::int64_t zeros() const {
    const Array result = kernel.run({input})[0];
    return std::ranges::count(result.values<float>(), 0, std::bit_cast<int, float>);
  }

  const Array input{Float32, {count}};
  const Tensor A = placeholder({count});
  const Kernel kernel = build({A},
                              {compute(
                                  {count}, [&](const Expr& i) { return A(i) * 2; }, "B")},
                              {.schedule = Schedule().parallel("B.i"), .threads = 3});
};

TEST_F(CallersFloatMode, HoldsOnThePoolForEachCall) {
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(in_odd_mode([&] { return zeros(); }), count);
    EXPECT_EQ(zeros(), 0);
  }
}

TEST_F(CallersFloatMode, HoldsOnTheHostsThreadsWhichGetTheirOwnBack) {
  bool is_odd = false;
  const ParallelScope scope([&](std::int64_t tasks, const auto& task) {
    std::jthread([&] {
      const FloatModeScope standard;
      const auto run_all = [&] {
        for (std::int64_t i = 0; i < tasks; ++i) task(i);
        return FloatMode::of_this_thread() == FloatMode();
      };
      EXPECT_NE(is_odd ? in_odd_mode(run_all) : run_all(), is_odd);
    }).join();
  });
  EXPECT_EQ(in_odd_mode([&] { return zeros(); }), count);
  is_odd = true;
  EXPECT_EQ(zeros(), 0);
}

}  // namespace
}  // namespace texc::test
