// The automatic schedule is a row of decisions, each among priced candidates. Tuning overrides one
// decision at a time, and keeps the change if the kernel gets faster.

#include "texc/tune.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "autoschedule/auto_schedule.h"
#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "codegen/cuda/find_gpu.h"
#include "driver/cpu_compilation.h"
#include "driver/fold_graph.h"
#include "driver/gpu_compilation.h"
#include "measure/gpu.h"
#include "measure/timing.h"

namespace texc {
namespace {

using autoschedule::Choices;

/// Two kernels are timed in turns of this length, so that a busy neighbour slows both.
constexpr double turn_seconds = 0.004;
/// A gain is believed if it is this large over this many turns.
constexpr double least_gain = 1.02;
constexpr int turns_to_confirm = 5;
/// After so many draws in a row that give no new schedule, there are taken to be none.
constexpr int most_repeats = 64;

ir::Target target_of(const BuildOptions& options) {
  if (options.target == Device::Cpu) return driver::machine_for(options).target();
  return driver::target_for(codegen::cuda::find_gpu(options.arch, /*only_text=*/false), options);
}

struct Trial {
  Choices::Ranks ranks;
  Schedule schedule;
  std::vector<Choices::Decision> decisions;
  std::optional<Kernel> kernel = {};
};

class Tuner {
 public:
  Tuner(const ir::Graph& graph, List<View> arguments, BuildOptions options,
        const TuneOptions& settings, const Sizes& sizes)
      : graph_(graph),
        arguments_(arguments),
        options_(std::move(options)),
        settings_(settings),
        sizes_(sizes),
        target_(target_of(options_)),
        plan_(driver::plain_plan(
            target_.gpu ? driver::fold_constants(graph, options_.sizes) : graph, options_.sizes)),
        random_(settings.seed) {
    options_.cache = options_.savable = false;
    automatic_ = schedule_for({}).value();
    compile(automatic_);
    results_ = automatic_.kernel->run(arguments_, sizes_);
    best_ = automatic_;
    found_.ms = found_.automatic_ms = milliseconds(automatic_);
    found_.candidates = 1;
  }

  Tuning run() && {
    for (int repeats = 0; repeats < most_repeats && has_time();) {
      const bool wants_draw = 3 * found_.drawn < found_.candidates + 1;
      const std::optional<Choices::Ranks> next =
          wants_draw && repeats % 2 == 0 ? std::nullopt : next_by_price();
      std::optional<Trial> trial = schedule_for(next ? *next : drawn());
      repeats = trial ? 0 : repeats + 1;
      if (!trial) continue;
      consider(*trial);
      found_.drawn += next ? 0 : 1;
      ++found_.candidates;
      if (settings_.on_progress) settings_.on_progress(report());
    }
    // The turns that chose the winner flatter it, so it is timed afresh.
    std::tie(found_.ms, found_.automatic_ms) =
        in_turns(best_, automatic_, 2 * turns_to_confirm + 1);
    if (best_.ranks.empty() || found_.ms >= found_.automatic_ms) {
      best_ = automatic_;
      found_.ms = found_.automatic_ms;
    }
    return report();
  }

 private:
  bool has_time() const {
    return !best_.decisions.empty() && (found_.candidates < settings_.candidates ||
                                        clock_.milliseconds() < 1000 * settings_.seconds);
  }

  /// Nothing if those ranks give a schedule that has been seen.
  std::optional<Trial> schedule_for(const Choices::Ranks& ranks) {
    Choices choices(ranks);
    Trial trial{ranks, autoschedule::auto_schedule(plan_, target_, choices), choices.decisions()};
    if (!seen_.insert(to_string(trial.schedule)).second) return std::nullopt;
    std::erase_if(trial.decisions,
                  [](const Choices::Decision& decision) { return decision.prices.size() < 2; });
    return trial;
  }

  void compile(Trial& trial) {
    // The default is timed as users get it, with the versions that a written schedule lacks.
    options_.schedule = trial.ranks.empty() ? std::nullopt : std::optional(trial.schedule);

    trial.kernel = build(graph_.inputs, graph_.outputs, options_);
  }

  /// The best kernel's ranks with one changed. The later decisions about that stage start afresh.
  Choices::Ranks with_rank(const Choices::Decision& changed, std::size_t rank) const {
    Choices::Ranks ranks = best_.ranks;
    for (const auto* later = &changed; later != best_.decisions.data() + best_.decisions.size();
         ++later) {
      if (later->stage == changed.stage) ranks.erase(later->name);
    }
    if (rank > 0) ranks[changed.name] = rank;
    return ranks;
  }

  /// Each decision's candidates come up in the order of their prices, more often where more is at
  /// stake.
  std::optional<Choices::Ranks> next_by_price() {
    const auto tried = [&](const Choices::Decision& decision) -> std::size_t& {
      return tried_[{decision.name, decision.prices.front()}];
    };
    const auto urgency = [&](const Choices::Decision& decision) {
      return tried(decision) + 1 < decision.prices.size()
                 ? std::sqrt(decision.prices.front()) / static_cast<double>(tried(decision) + 1)
                 : -1;
    };
    const Choices::Decision& next = *std::ranges::max_element(best_.decisions, {}, urgency);
    return urgency(next) < 0 ? std::nullopt : std::optional(with_rank(next, ++tried(next)));
  }

  Choices::Ranks drawn() {
    const Choices::Decision& decision = best_.decisions[random_() % best_.decisions.size()];
    return with_rank(decision, random_() % decision.prices.size());
  }

  void consider(Trial& trial) {
    compile(trial);
    for (const int turns : {1, turns_to_confirm}) {
      const auto [ms, best_ms] = in_turns(trial, best_, turns);
      if (least_gain * ms > best_ms) return;
      if (turns > 1) found_.ms *= ms / best_ms;
    }
    best_ = std::move(trial);
  }

  double milliseconds(const Trial& trial) const {
    const std::vector<View> outputs(results_.begin(), results_.end());
    const auto call = [&] { (*trial.kernel)(arguments_, outputs, sizes_); };
    return (target_.gpu ? measure::time_gpu_calls(call, turn_seconds)
                        : measure::time_calls(call, turn_seconds))
        .median_ms;
  }

  /// The medians of both.
  std::pair<double, double> in_turns(const Trial& first, const Trial& second, int turns) const {
    std::vector<double> firsts;
    std::vector<double> seconds;
    for (int turn = 0; turn < turns; ++turn) {
      firsts.push_back(milliseconds(first));
      seconds.push_back(milliseconds(second));
    }
    return {measure::median_of(firsts), measure::median_of(seconds)};
  }

  Tuning report() const {
    Tuning report = found_;
    report.schedule = best_.schedule;
    for (const Choices::Decision& decision : best_.decisions) {
      const auto rank = best_.ranks.find(decision.name);
      if (rank == best_.ranks.end()) continue;
      report.changes.push_back(fmt::format("{}: number {} of {} by price", decision.name,
                                           std::min(rank->second + 1, decision.prices.size()),
                                           decision.prices.size()));
    }
    return report;
  }

  const ir::Graph& graph_;
  List<View> arguments_;
  BuildOptions options_;
  const TuneOptions& settings_;
  const Sizes& sizes_;
  measure::Stopwatch clock_;
  ir::Target target_;
  schedule::Plan plan_;
  std::mt19937_64 random_;

  std::set<std::string> seen_;
  /// By a decision's name and least price, which changes with the decisions before it.
  std::map<std::pair<std::string, double>, std::size_t> tried_;
  Trial automatic_;
  Trial best_;
  std::vector<Array> results_;
  Tuning found_;
};

}  // namespace

Tuning tune(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
            List<View> arguments, const BuildOptions& options, const TuneOptions& settings,
            const Sizes& sizes) {
  if (!std::isfinite(settings.seconds) || settings.seconds < 0)
    fail("cannot tune for {} seconds", settings.seconds);
  return entry_point([&] {
    const ir::Graph graph(inputs, outputs);
    return Tuner(graph, arguments, options, settings, sizes).run();
  });
}

}  // namespace texc
