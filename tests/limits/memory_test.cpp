// Running out of memory at every point of a build and of a call, as under `ulimit -v`.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "limits/programs.h"
#include "support/errors.h"

namespace texc::test {
namespace {

enum Ending : std::uint8_t { Right, ToldOfMemory, Wrong };

void limit_address_space(rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
}

rlim_t address_space() {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

/// Runs `is_right` with only `spare` more bytes to be had. Whatever comes of that, it must then
/// succeed without the limit.
Ending try_with(rlim_t spare, const std::function<bool()>& is_right) {
  limit_address_space(address_space() + spare);
  try {
    return is_right() ? Right : Wrong;
  } catch (const Error& error) {
    limit_address_space(RLIM_INFINITY);
    return mentions(error.what(), {"memory"}) && is_right() ? ToldOfMemory : Wrong;
  }
}

/// Tries with more and more memory, each time in a new process, until that is enough.
void expect_errors_then_success(rlim_t step, const std::function<bool()>& is_right) {
  if (address_space() > rlim_t{1} << 40U) GTEST_SKIP() << "a sanitizer has the address space";
  for (rlim_t spare = 0; spare < rlim_t{1} << 30U; spare += step) {
    const pid_t child = fork();
    if (child == 0) [&]() noexcept { _exit(try_with(spare, is_right)); }();
    int status = 0;
    waitpid(child, &status, 0);
    ASSERT_TRUE(WIFEXITED(status))
        << "signal " << WTERMSIG(status) << " with " << spare << " bytes";
    ASSERT_NE(WEXITSTATUS(status), Wrong) << "with " << spare << " bytes";
    if (WEXITSTATUS(status) == Right) {
      EXPECT_GT(spare, 0U);
      return;
    }
  }
  ADD_FAILURE() << "it never succeeded";
}

TEST(OutOfMemory, InABuild) {
  const Program program = chain(3, plus_one);
  expect_errors_then_success(1 << 20, [&] { return last_result(program) == 7; });
}

TEST(OutOfMemory, InsideLlvm) {
  const Program program = nested(200, [](const Expr& e, const Expr&) { return exp(-e); });
  expect_errors_then_success(4 << 20,
                             [&] { return std::abs(last_result(program) - 0.567) < 1e-3; });
}

TEST(OutOfMemory, ForScratchThreadsAndResults) {
  const Program program = parse_program(R"(
      var n
      compute T[i: n] = float32(i % 5)
      compute Y[i: n] = T[i] + T[n - 1 - i]
      output Y)");
  Schedule schedule;
  schedule.parallel("T.i").parallel("Y.i");
  const Kernel kernel = build({}, program.outputs, {.schedule = schedule, .threads = 4});
  expect_errors_then_success(
      4 << 20, [&] { return kernel.run({}, {{"n", 10'000'000}})[0].values<float>()[7] == 4; });
}

}  // namespace
}  // namespace texc::test
