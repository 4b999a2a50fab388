// The fuzzer's own parts: they must notice what they are there to notice.

#include <gtest/gtest.h>

#include <cmath>
#include <csignal>

#include "fuzz/judge/allowed_results.h"
#include "fuzz/shrink.h"
#include "fuzz/worker.h"
#include "texc/error.h"

namespace texc::fuzz {
namespace {

TEST(FuzzWorker, OutlivesACrashAHangAndAnException) {
  Worker worker(
      [](const std::string& request, const Report& report) {
        report("doing", "its job");
        if (request == "crash") std::raise(SIGKILL);
        if (request == "throw") throw std::logic_error("oops");
        for (volatile bool spins = request == "hang"; spins;) {
        }
        report("echo", request);
      },
      /*cpu_seconds=*/1);
  EXPECT_EQ(worker.ask("crash").last("fault"), "crash while its job: Killed");
  EXPECT_TRUE(worker.ask("hang").last("fault").starts_with("hang while its job"));
  EXPECT_EQ(worker.ask("throw").last("fault"), "exception: oops");
  const Worker::Reports reports = worker.ask("hello");
  EXPECT_EQ(reports.last("fault"), "");
  EXPECT_EQ(reports.last("echo"), "hello");
}

TEST(FuzzShrinker, KeepsOnlyWhatTheFaultNeeds) {
  const auto fails = [](const std::string& text) {
    try {
      const Trial trial(text);
      const std::string loops = lower(trial.program.inputs, trial.program.outputs, trial.options);
      return loops.find("tanh(P[") != std::string::npos && trial.is_strided &&
             trial.sizes.at("n") >= 5;
    } catch (const Error&) {
      return false;
    }
  };
  EXPECT_EQ(shrink(R"(# trial: threads=3 strided seed=4
#: size n = 33
placeholder A: float32[n]
compute P[i: n] = (A[i] * 2)
compute Q[i: n] = (exp(A[i]) + sum(tanh(P[k]), axis=(k: 0..n), where=(k < i)))
compute R[i: n] = (Q[i] - 1)
output R
schedule {
  split Q.i 4
  unroll Q.i_inner
}
)",
                   fails),
            R"(# trial: strided
#: size n = 5
placeholder P: float32[n]
compute Q[i: n] = sum(tanh(P[k]), axis=(k: 0..n))
output Q
)");
}

Bounds allowed(const std::string& expression, std::vector<float> data) {
  const Program program =
      parse_program("placeholder X: float32[n]\ncompute Y[] = " + expression + "\noutput Y");
  const std::int64_t n = std::ssize(data);
  return allowed_results(program, {view(data.data(), {n})}, {{"n", n}}, {}).outputs[0][0].real;
}

TEST(FuzzBounds, AreOnePointWhereNoScheduleRoundsDifferently) {
  const Bounds sum = allowed("sum(X[k] * X[k], axis=k: 0..n) / 3 + 0", {1, 2.5, -3});
  EXPECT_EQ(sum.low, 16.25F / 3);
  EXPECT_EQ(sum.high, sum.low);
  EXPECT_TRUE(allowed("prod(X[k], axis=k: 0..n)", {2, -3, 5}).is_point());
  EXPECT_FALSE(allowed("sum(X[k], axis=k: 0..n)", {1, NAN}).holds(1));
}

TEST(FuzzBounds, HoldEachGroupingAndLittleMore) {
  const Bounds sum = allowed("sum(X[k], axis=k: 0..n)", {1e8, 1, -1e8});
  EXPECT_TRUE(sum.holds(0) && sum.holds(1) && !sum.holds(200));
  const Bounds fused = allowed("X[0] * X[0] - X[1]", {0.1F, 0.1F * 0.1F});
  EXPECT_TRUE(fused.holds(0) && fused.holds(std::fma(0.1F, 0.1F, -(0.1F * 0.1F))));
  EXPECT_FALSE(fused.holds(1e-8));
  EXPECT_FALSE(allowed("exp(X[0])", {1}).holds(2.71829));
  EXPECT_TRUE(allowed("select(exp(X[0]) > 1, X[0], 5)", {0}).is_anything());
}

}  // namespace
}  // namespace texc::fuzz
