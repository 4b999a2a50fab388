// Measures the error of each maths function against the C library, and prints a Markdown table.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <bit>
#include <cstdio>
#include <exception>

#include "maths/reference.h"

namespace {

using namespace texc::test;

constexpr double promised_ulp = 4;
/// Arguments are measured this many at a time, so that they stay in cache.
constexpr std::uint64_t batch = 1U << 13U;
constexpr std::uint64_t float32_count = std::uint64_t{1} << 32U;

struct Options {
  std::vector<std::string> names;
  std::uint64_t stride = 1;
  std::uint64_t samples = 1U << 24U;
  texc::BuildOptions compiling = {.threads = 1};
};

Worst worse(const Worst& a, const Worst& b) { return b.ulp > a.ulp ? b : a; }

/// Where consecutive floats share one result, as most do far from 1, the function is monotonic and
/// so the error is greatest at an end of the run. Dropping the rest saves most of the library's
/// work.
void keep_ends_of_runs(const texc::Kernel& kernel, std::vector<float>& x) {
  const texc::View input = texc::view(x.data(), {std::ssize(x)});
  const texc::Array output = kernel.run({input, input}).front();
  const auto results = output.values<float>();
  const auto bits = [&](std::size_t i) { return std::bit_cast<std::uint32_t>(results[i]); };
  std::size_t kept = 1;
  for (std::size_t i = 1; i < x.size(); ++i) {
    x[kept] = x[i];
    kept += i + 1 == x.size() || bits(i) != bits(i - 1) || bits(i) != bits(i + 1) ? 1 : 0;
  }
  x.resize(kept);
}

Worst over_all_floats(const Function& function, const Options& options) {
  const texc::Kernel kernel = compile(function, texc::Float32, options.compiling);
  Worst worst = measure(function, kernel, special_arguments<float>());
  Arguments<float> arguments;
  for (std::uint64_t bits = 0; bits < float32_count;) {
    arguments.x.resize(batch);
    for (float& x : arguments.x) {
      x = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      bits += options.stride;
    }
    if (options.stride == 1) keep_ends_of_runs(kernel, arguments.x);
    arguments.y.resize(arguments.x.size());
    worst = worse(worst, measure(function, kernel, arguments));
  }
  return worst;
}

template <typename T>
Worst over_samples(const Function& function, const Options& options) {
  const texc::Kernel kernel = compile(function, texc::dtype_of<T>(), options.compiling);
  Worst worst = measure(function, kernel, special_arguments<T>());
  for (std::uint64_t done = 0; done < options.samples; done += batch) {
    worst = worse(worst, measure(function, kernel, random_arguments<T>(batch, done)));
  }
  return worst;
}

template <typename T>
std::string cells(const Function& function, const Worst& worst) {
  const std::string y = function.binary ? fmt::format(", {}", static_cast<T>(worst.y)) : "";
  return fmt::format("{:.2f} | {}{}", worst.ulp, static_cast<T>(worst.x), y);
}

/// Whether the function keeps its promise.
bool report(const Function& function, const Options& options) {
  const Worst narrow =
      function.binary ? over_samples<float>(function, options) : over_all_floats(function, options);
  const Worst wide = over_samples<double>(function, options);
  std::string inputs = options.stride == 1 ? "all" : fmt::format("1 in {}", options.stride);
  if (function.binary) inputs = "samples";
  fmt::print("| `{}` | {} | {} | {} |\n", function.name, inputs, cells<float>(function, narrow),
             cells<double>(function, wide));
  (void)std::fflush(stdout);
  return std::max(narrow.ulp, wide.ulp) <= promised_ulp;
}

int run(int argc, char** argv) {
  std::vector<std::string> known;
  for (const Function& function : functions()) known.push_back(function.name);

  Options options;
  CLI::App app("Measures the error of texc's maths functions. Fails if one exceeds 4 ULP.");
  app.add_option("functions", options.names, "By default, all")->check(CLI::IsMember(known));
  app.add_option("--stride", options.stride, "Try one float32 in this many, not every one")
      ->check(CLI::Range(std::uint64_t{1}, float32_count));
  app.add_option("--samples", options.samples, "For float64, and for functions of two arguments")
      ->capture_default_str();
  app.add_option("--cpu", options.compiling.cpu, "The CPU to compile for, such as haswell");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  fmt::print("| Function | float32 inputs | float32 ULP | at | float64 ULP | at |\n");
  fmt::print("|---|---|---|---|---|---|\n");
  bool kept = true;
  for (const std::string& name : options.names.empty() ? known : options.names) {
    kept &= report(function_named(name), options);
  }
  return kept ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    (void)std::fputs(error.what(), stderr);
    (void)std::fputc('\n', stderr);
    return 1;
  }
}
