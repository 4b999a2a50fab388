// What texc costs a host besides its kernels' work: a call, a build that the cache serves or
// misses, and memory over many builds.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>

#include "texc/texc.h"

namespace {

namespace fs = std::filesystem;
using namespace texc;

template <typename Action>
double milliseconds_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

template <typename Measure>
double median_of(int rounds, Measure measure) {
  std::vector<double> values(rounds);
  std::ranges::generate(values, measure);
  std::ranges::sort(values);
  return values[rounds / 2];
}

/// A + B + offset, for any length.
Kernel tiny_kernel(int offset) {
  const Tensor A = placeholder({var("n")}, Float32, "A");
  const Tensor B = placeholder(A.shape(), Float32, "B");
  const Tensor C = compute(A.shape(), [&](const Expr& i) { return A(i) + B(i) + offset; }, "C");
  return build({A, B}, {C}, {.cache = false});
}

void time_calls() {
  constexpr int calls = 100000;
  const Kernel kernel = tiny_kernel(1);
  std::array<float, 16> a{};
  std::array<float, 16> b{};
  std::array<float, 16> c{};
  const auto round = [&] {
    for (int i = 0; i < calls; ++i) {
      kernel({view(a.data(), {16}), view(b.data(), {16})}, {view(c.data(), {16})});
    }
  };
  fmt::print("A call that adds 16 floats, with its views and checks: {:.0f} ns\n",
             median_of(31, [&] { return milliseconds_of(round); }) * 1e6 / calls);
}

/// From a file's text to a callable kernel.
struct BuildTime {
  double whole = 0;
  double in_cache = 0;
};

void print_build_time(const std::string& file) {
  BuildTime time;
  const auto count = [&](std::string_view pass, double milliseconds) {
    if (pass == "look for stored code" || pass == "store code") time.in_cache += milliseconds;
  };
  std::optional<Kernel> kernel;
  time.whole = milliseconds_of([&] {
    const Program program = load_program(file);
    kernel = build(program.inputs, program.outputs, {.on_pass = count});
  });
  fmt::print("{} {}\n", time.whole, time.in_cache);
}

/// Runs this program again, for `print_build_time`.
BuildTime time_in_new_process(const std::string& settings, const fs::path& file) {
  const std::string command = fmt::format("{} '{}' build '{}'", settings,
                                          fs::read_symlink("/proc/self/exe").c_str(), file.c_str());
  // NOLINTNEXTLINE(bugprone-command-processor)
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), pclose);
  std::array<char, 64> line{};
  if (!output || std::fgets(line.data(), line.size(), output.get()) == nullptr) {
    throw std::runtime_error("cannot run " + command);
  }
  BuildTime time;
  std::istringstream(line.data()) >> time.whole >> time.in_cache;
  return time;
}

void time_cache() {
  std::string folder = fs::temp_directory_path() / "texc-overheads-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  const std::string cached = fmt::format("TEXC_CACHE=on TEXC_CACHE_DIR='{}'", folder);
  fmt::print("Milliseconds from a file to a callable kernel, in a new process:\n");
  fmt::print("  {:14}{:>10}{:>14}{:>8}\n", "", "miss", "cache's part", "hit");
  for (const std::string name : {"tensor_add", "matmul", "conv3x3_relu", "attention"}) {
    const fs::path file = fs::path(TEXC_WORKLOADS) / (name + ".te");
    const auto miss = [&] {
      for (const fs::path& entry : fs::directory_iterator(folder)) fs::remove(entry);
      return time_in_new_process(cached, file);
    };
    const double whole = median_of(11, [&] { return miss().whole; });
    const double part = median_of(11, [&] { return miss().in_cache; });
    const double hit = median_of(11, [&] { return time_in_new_process(cached, file).whole; });
    fmt::print("  {:14}{:10.1f}{:14.2f}{:8.2f}\n", name, whole, part, hit);
  }
  fs::remove_all(folder);
}

void watch_memory() {
  fmt::print("Resident megabytes while different kernels are built, called and dropped:\n");
  for (int cycle = 1; cycle <= 10000; ++cycle) {
    const std::array<float, 16> zeros{};
    tiny_kernel(cycle).run({view(zeros.data(), {16}), view(zeros.data(), {16})});
    if (cycle != 100 && cycle != 1000 && cycle % 2500 != 0) continue;
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    fmt::print("  after {:5}: {:.2f}\n", cycle, pages * getpagesize() / (1 << 20));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string part = argc > 1 ? argv[1] : "all";
  if (part == "build" && argc == 3) {
    print_build_time(argv[2]);
    return 0;
  }
  if (part != "all" && part != "call" && part != "cache" && part != "memory") {
    std::fputs("usage: texc_overheads [call | cache | memory]\n", stderr);
    return 2;
  }
  if (part == "all" || part == "call") time_calls();
  if (part == "all" || part == "cache") time_cache();
  if (part == "all" || part == "memory") watch_memory();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
