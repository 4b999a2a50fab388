// A profile's rates, and its forms as text.

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "measure/timing.h"
#include "texc/profile.h"

namespace texc {
namespace {

using Number = std::optional<double>;

Number quotient(Number amount, Number unit) {
  return amount && unit && *unit > 0 ? Number(*amount / *unit) : std::nullopt;
}

std::string as_rate(Number rate) { return rate ? fmt::format("{:.1f}", *rate) : "-"; }
std::string as_share(Number share) { return share ? fmt::format("{:.0f}%", 100 * *share) : "-"; }
std::string as_time(double ms) { return ms > 0 ? measure::duration_text(ms) : "-"; }

/// Medians do not add up to the median of a call, so shares are of their own sum.
double sum_of_times(const Profile& profile) {
  double sum = 0;
  for (const Profile::Stage& stage : profile.stages) sum += stage.ms;
  return sum;
}

std::string as_limit(const Profile::Stage& stage) {
  const std::optional<std::string> bound = stage.bound();
  return bound ? fmt::format("{:>4} {}", as_share(stage.fraction_of_limit()), *bound) : "   -";
}

/// A line of a Graphviz label, which would read quotes, backslashes and HTML's entities.
std::string label_line(std::string_view text) {
  std::string line;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') line += '\\';
    line += c == '&' ? "&amp;" : std::string(1, c);
  }
  return line + "\\n";
}

}  // namespace

Number Profile::Stage::gflops() const { return quotient(flops, ms * 1e6); }
Number Profile::Stage::gbps() const { return quotient(bytes, ms * 1e6); }

Number Profile::Stage::fraction_of_limit() const {
  return std::max(quotient(gflops(), peak_gflops), quotient(gbps(), peak_gbps));
}

std::optional<std::string> Profile::Stage::bound() const {
  if (!fraction_of_limit()) return std::nullopt;
  return quotient(gflops(), peak_gflops) > quotient(gbps(), peak_gbps) ? "arithmetic" : "memory";
}

std::string to_string(const Profile& profile) {
  const auto row = [](const auto&... cells) {
    return fmt::format("{:>10}  {:>5}  {:>8}  {:>7}  {:<15}  {}\n", cells...);
  };
  const double sum = sum_of_times(profile);
  std::string text = row("time", "share", "GFLOP/s", "GB/s", "of the limit", "stage");
  for (const Profile::Stage& stage : profile.stages) {
    text += row(as_time(stage.ms), as_share(quotient(stage.ms, sum)), as_rate(stage.gflops()),
                as_rate(stage.gbps()), as_limit(stage), printable(stage.name));
  }
  return text + row(as_time(profile.ms), "", "", "", "", "the whole call");
}

std::string to_dot(const Profile& profile) {
  // Black text stays legible on this much red.
  constexpr double most_saturation = 0.7;
  const double sum = sum_of_times(profile);
  double slowest = 0;
  for (const Profile::Stage& stage : profile.stages) slowest = std::max(slowest, stage.ms);

  std::string text =
      "digraph profile {\n  node [shape=box, style=\"rounded,filled\", fontname=\"monospace\"];\n";
  for (std::size_t i = 0; i < profile.stages.size(); ++i) {
    const Profile::Stage& stage = profile.stages[i];
    std::string label = label_line(stage.name);
    if (stage.ms > 0) {
      label += label_line(fmt::format("{}, {}", as_time(stage.ms), as_share(stage.ms / sum)));
      label += label_line(
          fmt::format("{} GFLOP/s, {} GB/s", as_rate(stage.gflops()), as_rate(stage.gbps())));
    }
    if (const std::optional<std::string> bound = stage.bound()) {
      label += label_line(
          fmt::format("{} of the limit of {}", as_share(stage.fraction_of_limit()), *bound));
    }
    text += fmt::format("  {} [label=\"{}\", fillcolor=\"0 {:.2f} 1\"];\n", i, label,
                        most_saturation * quotient(stage.ms, slowest).value_or(0));
    for (const std::size_t producer : stage.producers)
      text += fmt::format("  {} -> {};\n", producer, i);
  }
  return text + "}\n";
}

}  // namespace texc
