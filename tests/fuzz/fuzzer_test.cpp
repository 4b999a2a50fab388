// The fuzzer's own parts: they must notice what they are there to notice.

#include <gtest/gtest.h>

#include <csignal>

#include "fuzz/shrink.h"
#include "fuzz/trial.h"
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

}  // namespace
}  // namespace texc::fuzz
