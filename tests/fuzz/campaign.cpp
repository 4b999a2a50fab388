#include "fuzz/campaign.h"

#include <fmt/core.h>

#include "fuzz/draw/trials.h"
#include "fuzz/judge/judge.h"
#include "fuzz/shrink.h"

namespace texc::fuzz {
namespace {

/// A usual trial takes a hundredth of this or less.
#ifdef __SANITIZE_ADDRESS__
constexpr int cpu_seconds = 8 * 60;
#else
constexpr int cpu_seconds = 60;
#endif
/// Each costs all that time.
constexpr int most_hangs_while_shrinking = 5;

/// A request is a verb on a line of its own, and what it applies to.
void serve(const std::string& request, const Report& report) {
  const std::string verb = request.substr(0, request.find('\n'));
  const std::string object = request.substr(verb.size() + 1);
  if (verb == "judge") return judge(object, report);
  if (verb == "state") return report("case", as_case(object));
  draw_trials(verb == "cuda" ? Device::Cuda : Device::Cpu, std::stoull(object), report);
}

std::string request_to_draw(Device device, std::uint64_t seed) {
  return fmt::format("{}\n{}", device == Device::Cuda ? "cuda" : "cpu", seed);
}

std::string kind_of(const std::string& fault) { return fault.substr(0, fault.find(':')); }

}  // namespace

Campaign::Campaign() : worker_(serve, cpu_seconds) {}

Worker::Reports Campaign::ask(const std::string& request) {
  Worker::Reports reports = worker_.ask(request);
  // A GPU refuses all work after a fault, and a stray write may have hit anything.
  const std::string kind = kind_of(reports.last("fault"));
  if (kind == "GPU fault" || kind == "stray write") worker_.stop();
  return reports;
}

std::optional<Failure> Campaign::run(Device device, std::uint64_t seed) {
  const Worker::Reports drawn = ask(request_to_draw(device, seed));
  if (const std::string fault = drawn.last("fault"); !fault.empty()) {
    const Failure failure{fault, drawn.last("draft")};
    return failure.trial.empty() ? failure : replay(failure.trial).value_or(failure);
  }
  for (const auto& [topic, text] : drawn.items) {
    if (topic == "trial") {
      if (std::optional<Failure> failure = replay(text)) return failure;
    } else if (topic != "draft" && topic != "doing") {
      ++tally_[topic][text];
    }
  }
  return std::nullopt;
}

std::optional<Failure> Campaign::replay(const std::string& trial) {
  const Worker::Reports reports = ask("judge\n" + trial);
  if (const std::string fault = reports.last("fault"); !fault.empty()) return Failure{fault, trial};
  if (reports.last("verdict") == "malformed")
    return Failure{"malformed: " + reports.last("reason"), trial};
  ++tally_["verdicts"][reports.last("verdict")];
  return std::nullopt;
}

std::string Campaign::show(Device device, std::uint64_t seed) {
  std::string trials;
  for (const auto& [topic, text] : ask(request_to_draw(device, seed)).items) {
    if (topic == "trial") trials += text + "\n";
  }
  return trials;
}

Failure Campaign::shrunk(const Failure& failure) {
  Failure least = failure;
  int hangs = 0;
  shrink(failure.trial, [&](const std::string& trial) {
    if (hangs == most_hangs_while_shrinking) return false;
    const std::string fault = ask("judge\n" + trial).last("fault");
    hangs += fault.starts_with("hang") ? 1 : 0;
    if (kind_of(fault) != kind_of(failure.fault)) return false;
    least = {fault, trial};
    return true;
  });
  least.trial += ask("state\n" + least.trial).last("case");
  return least;
}

}  // namespace texc::fuzz
