// Runs ONNX's operator tests. One worker process runs them all in turn; where it dies or hangs,
// that test counts as a crash, and a new worker goes on with the next.

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <system_error>
#include <vector>

#include "conformance/operator_case.h"

namespace texc::test {
namespace {

namespace fs = std::filesystem;

constexpr unsigned seconds_per_test = 120;
constexpr std::array verdict_names{"passed", "refused", "wrong", "crashed"};

constexpr const char* usage = R"(Usage: texc_conformance DIR [--at-least COUNT] [--dynamic]

Runs each folder under DIR that holds a model.onnx. It fails if a result is wrong, if texc crashes,
or if fewer than COUNT pass. --dynamic leaves symbolic sizes in the code.
)";

/// Lies in memory that the workers share with their parent.
struct Tally {
  std::size_t done = 0;
  std::array<std::size_t, verdict_names.size()> counts{};

  std::size_t& operator[](Verdict verdict) { return counts[static_cast<std::size_t>(verdict)]; }

  void record(const fs::path& test, const Finding& finding) {
    if (finding.verdict != Verdict::Passed) {
      fmt::print("{}: {}: {}\n", verdict_names[static_cast<std::size_t>(finding.verdict)],
                 test.filename().string(), finding.detail);
      std::fflush(stdout);
    }
    ++(*this)[finding.verdict];
    ++done;
  }
};

std::vector<fs::path> tests_under(const fs::path& folder) {
  std::vector<fs::path> tests;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().filename() == "model.onnx") tests.push_back(entry.path().parent_path());
  }
  std::ranges::sort(tests);
  return tests;
}

std::string cause_of(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  return WTERMSIG(status) == SIGALRM ? "it hangs" : strsignal(WTERMSIG(status));
}

Tally run_all(const std::vector<fs::path>& tests, bool dynamic) {
  void* shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  Tally& tally = *new (shared) Tally;
  while (tally.done < tests.size()) {
    const pid_t worker = fork();
    if (worker < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (worker == 0) {
      while (tally.done < tests.size()) {
        alarm(seconds_per_test);
        tally.record(tests[tally.done], run_operator_case(tests[tally.done], dynamic));
      }
      _exit(0);
    }
    int status = 0;
    waitpid(worker, &status, 0);
    if (tally.done < tests.size()) {
      tally.record(tests[tally.done], {Verdict::Crashed, cause_of(status)});
    }
  }
  return tally;
}

int run(const std::vector<std::string>& arguments) {
  std::vector<std::string> folders;
  std::size_t least = 0;
  bool dynamic = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--at-least" && i + 1 < arguments.size()) {
      least = std::stoul(arguments[++i]);
    } else if (arguments[i] == "--dynamic") {
      dynamic = true;
    } else {
      folders.push_back(arguments[i]);
    }
  }
  if (folders.size() != 1 || folders.front().starts_with('-')) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  const std::vector<fs::path> tests = tests_under(folders.front());
  if (tests.empty()) throw std::runtime_error("there is no model.onnx under " + folders.front());

  Tally tally = run_all(tests, dynamic);
  const double percent =
      100.0 * static_cast<double>(tally[Verdict::Passed]) / static_cast<double>(tests.size());
  fmt::print("{} tests: {} passed ({:.1f}%), {} refused, {} wrong, {} crashed\n", tests.size(),
             tally[Verdict::Passed], percent, tally[Verdict::Refused], tally[Verdict::Wrong],
             tally[Verdict::Crashed]);
  return tally[Verdict::Wrong] + tally[Verdict::Crashed] == 0 && tally[Verdict::Passed] >= least
             ? 0
             : 1;
}

}  // namespace
}  // namespace texc::test

int main(int argc, char** argv) {
  try {
    return texc::test::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "texc_conformance: error: %s\n", error.what());
    return 1;
  }
}
