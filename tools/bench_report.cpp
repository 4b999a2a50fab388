#include "bench_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/diagnostics.h"
#include "base/printable.h"
#include "print_json.h"

namespace texc::cli {
namespace {

/// Billions a second.
double rate(double amount, const BenchReport& report) {
  return amount / report.timing->median_ms / 1e6;
}

double gflops(const BenchReport& report) { return rate(report.work.operations, report); }
double gbps(const BenchReport& report) { return rate(report.work.bytes(), report); }

/// The share of each limit that the kernel reaches. The greater one is what bounds it.
struct Shares {
  double arithmetic;
  double memory;

  Shares(const BenchReport& report, const measure::Limits& limits)
      : arithmetic(limits.gflops ? gflops(report) / *limits.gflops : 0),
        memory(gbps(report) / limits.gbps) {}
  double greater() const { return std::max(arithmetic, memory); }
  std::string_view bound() const { return arithmetic > memory ? "arithmetic" : "memory"; }
};

template <typename T>
nlohmann::ordered_json or_null(const std::optional<T>& value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json();
}

nlohmann::ordered_json as_json(const Profile::Stage& stage, bool is_timed) {
  return {{"name", stage.name},
          {"ms", or_null(is_timed ? std::optional(stage.ms) : std::nullopt)},
          {"producers", stage.producers},
          {"flops", or_null(stage.flops)},
          {"bytes", stage.bytes},
          {"gflops", or_null(stage.gflops())},
          {"gbps", or_null(stage.gbps())},
          {"peak_gflops", or_null(stage.peak_gflops)},
          {"peak_gbps", or_null(stage.peak_gbps)},
          {"bound", or_null(stage.bound())},
          {"fraction_of_limit", or_null(stage.fraction_of_limit())}};
}

}  // namespace

void print_as_text(const BenchReport& report) {
  std::vector<std::string> sizes;
  for (const auto& [name, value] : report.sizes)
    sizes.push_back(fmt::format("{}={}", printable(name), value));
  if (!sizes.empty()) fmt::print("sizes       {}\n", join(sizes, " "));
  if (!report.gpu.empty()) fmt::print("device      {}\n", report.gpu);
  fmt::print("compile     {}\n", measure::duration_text(report.compile_ms));
  if (!report.timing) {
    fmt::print("call        ran once on the simulator, whose speed says nothing of a GPU's\n");
    return;
  }
  fmt::print("call        {} median, {} least, over {}{}\n",
             measure::duration_text(report.timing->median_ms),
             measure::duration_text(report.timing->min_ms),
             counted(report.timing->calls, "call", "calls"),
             report.gpu.empty() ? " on up to " + counted(report.threads, "thread", "threads") : "");

  std::string arithmetic = fmt::format("{:.1f} GFLOP/s", gflops(report));
  std::string memory = fmt::format("{:.1f} GB/s", gbps(report));
  std::string verdict;
  if (report.limits && !report.limits->gflops) {
    memory += fmt::format(", {:.0f}% of the {:.0f} that a copy reaches",
                          100 * Shares(report, *report.limits).memory, report.limits->gbps);
  } else if (report.limits) {
    const Shares shares(report, *report.limits);
    arithmetic += fmt::format(", {:.0f}% of the {:.0f} measured", 100 * shares.arithmetic,
                              *report.limits->gflops);
    memory +=
        fmt::format(", {:.0f}% of the {:.0f} measured", 100 * shares.memory, report.limits->gbps);
    verdict = fmt::format("limit       {:.0f}% of what this machine's {} allows\n",
                          100 * shares.greater(), shares.bound());
  }
  fmt::print("arithmetic  {}\nmemory      {}\n{}", arithmetic, memory, verdict);
}

void print_as_json(const BenchReport& report) {
  nlohmann::ordered_json json{
      {"compile_ms", report.compile_ms}, {"median_ms", nullptr}, {"min_ms", nullptr}, {"calls", 0}};
  if (report.gpu.empty()) {
    json["threads"] = report.threads;
  } else {
    json["device"] = report.gpu;
    json["simulated"] = !report.timing;
  }
  json["sizes"] = report.sizes;
  json["flops"] = report.work.operations;
  json["bytes"] = report.work.bytes();
  if (report.timing) {
    json["median_ms"] = report.timing->median_ms;
    json["min_ms"] = report.timing->min_ms;
    json["calls"] = report.timing->calls;
    json["gflops"] = gflops(report);
    json["gbps"] = gbps(report);
  }
  if (report.limits) json["peak_gbps"] = report.limits->gbps;
  if (report.limits && report.limits->gflops) {
    const Shares shares(report, *report.limits);
    json["peak_gflops"] = *report.limits->gflops;
    json["bound"] = shares.bound();
    json["fraction_of_limit"] = shares.greater();
  }
  if (report.profile) {
    auto& stages = json["stages"] = nlohmann::ordered_json::array();
    for (const Profile::Stage& stage : report.profile->stages)
      stages.push_back(as_json(stage, report.timing.has_value()));
  }
  print_json(json);
}

}  // namespace texc::cli
