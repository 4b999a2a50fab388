// A profile times the kernel's own code, between the probes in it (lower/loops/probes.h).

#include "texc/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "driver/call_versions.h"
#include "measure/gpu.h"
#include "runtime/binding.h"
#include "runtime/cuda/faults.h"
#include "runtime/cuda/timing.h"
#include "runtime/executable.h"
#include "runtime/share_loop.h"
#include "texc/cuda.h"

namespace texc {
namespace {

using namespace measure;
using runtime::Executable;
using runtime::Group;

/// More would not move a median, and each takes memory.
constexpr std::int64_t max_calls = 10000;
constexpr double max_seconds = 3600;

/// The host's clock, with the interface of a device's `Timeline`.
class HostTimeline {
 public:
  void reserve(std::size_t marks) { times_.reserve(marks); }
  void mark() { times_.push_back(watch_.milliseconds()); }

  std::vector<double> take_intervals() {
    std::vector<double> intervals(times_.size() - 1);
    for (std::size_t i = 0; i < intervals.size(); ++i) intervals[i] = times_[i + 1] - times_[i];
    times_.clear();
    return intervals;
  }

 private:
  Stopwatch watch_;
  std::vector<double> times_;
};

/// The arguments of the calls that are timed.
struct Arguments {
  List<View> inputs;
  List<View> outputs;
  const Sizes& sizes;
};

/// The groups that a call runs, and the time of each. The sizes decide which those are.
struct Times {
  std::vector<const Group*> groups;
  std::vector<double> group_ms;
  double call_ms = 0;
  std::int64_t calls = 0;
  Sizes computed;
};

template <typename Timeline>
Times time_groups(const Executable& executable, const Arguments& arguments, double seconds,
                  Timeline& timeline) {
  const std::vector<Group>& table = executable.code.groups.groups;
  Times times;
  // With room for all that it notes, a probe does not throw.
  times.groups.reserve(table.size());
  timeline.reserve(table.size() + 2);
  std::size_t number = 0;
  runtime::Code code = executable.code;
  code.on_probe = [&](std::size_t step) {
    // The first group also bears the checks before it, as does a lone one, which has no probe.
    if (number > 0) timeline.mark();
    number += step;
    times.groups.push_back(&table[number - 1]);
  };
  const Kernel probed(
      std::make_shared<const Executable>(executable.signature, std::move(code), executable.cuda));
  const auto time_call = [&] {
    number = 0;
    times.groups.clear();
    timeline.mark();
    times.computed = probed(arguments.inputs, arguments.outputs, arguments.sizes);
    timeline.mark();
    return timeline.take_intervals();
  };

  const double budget_ms = 1000 * seconds;
  for (const Stopwatch warming; warming.milliseconds() < warm_up_share * budget_ms;) time_call();
  std::vector<std::vector<double>> samples;
  std::vector<double> totals;
  const Stopwatch timing;
  do {
    const std::vector<double> intervals = time_call();
    samples.resize(intervals.size());
    double& total = totals.emplace_back();
    for (std::size_t i = 0; i < intervals.size(); ++i)
      total += samples[i].emplace_back(intervals[i]);
  } while (++times.calls < max_calls && timing.milliseconds() < budget_ms);

  if (table.size() == 1) times.groups = {&table.front()};
  for (std::vector<double>& of_group : samples) times.group_ms.push_back(median_of(of_group));
  times.call_ms = median_of(totals);
  return times;
}

/// The amounts in a table of groups, for the sizes of one call.
class Amounts {
 public:
  Amounts(const Executable& executable, const Arguments& arguments, const Sizes& computed) {
    const runtime::Binding binding(executable.signature, arguments.inputs, arguments.sizes);
    for (const runtime::Term& term : executable.code.groups.terms) {
      if (term.op == runtime::Term::Op::Size) {
        const auto& size = executable.signature.sizes[values_.size()];
        values_.push_back(size.is_computed ? computed.at(size.name)
                                           : binding.sizes()[values_.size()]);
      } else if (term.op == runtime::Term::Op::Constant) {
        values_.push_back(term.constant);
      } else {
        // The call has succeeded, so no loop that ran has an extent that overflows.
        const auto [a, b, c] = term.operands;
        values_.push_back(evaluate(term, values_[a], values_[b], values_[c]).value_or(0));
      }
    }
  }

  double operator()(const runtime::Amount& amount) const {
    double sum = 0;
    for (auto [product, extents] : amount) {
      for (const runtime::Formula extent : extents)
        product *= static_cast<double>(std::max<std::int64_t>(values_[extent], 0));
      sum += product;
    }
    return sum;
  }

 private:
  std::vector<std::int64_t> values_;
};

/// The machine's limits. A model has hundreds of groups, so those of about one size share a
/// measurement of the bandwidth.
class Peaks {
 public:
  Peaks(Device device, int threads) : device_(device), threads_(threads) {}

  std::optional<double> gflops(const Work& work) {
    if (device_ != Device::Cpu) return std::nullopt;
    if (!gflops_) gflops_ = peak_gflops(threads_);
    return for_type_of(work, *gflops_);
  }

  double gbps(const Work& work) {
    constexpr int bits_per_class = 2;
    constexpr int rounds = 5;
    const auto [known, is_new] = gbps_.try_emplace(std::ilogb(work.bytes() + 1) / bits_per_class);
    if (is_new) {
      known->second = device_ == Device::Cpu ? peak_gbps(work, threads_, rounds)
                                             : measure_gpu_limits(work).gbps;
    }
    return known->second;
  }

 private:
  Device device_;
  int threads_;
  std::optional<double> gflops_;
  std::map<int, double> gbps_;
};

Profile profile_of(const Executable& executable, const Arguments& arguments, const Times& times,
                   bool with_limits) {
  const Amounts amount(executable, arguments, times.computed);
  Peaks peaks(executable.signature.device, runtime::usable_threads(executable.code.threads));
  Profile profile{.ms = times.call_ms, .calls = times.calls};
  std::map<std::size_t, std::size_t> positions;
  for (const Group* group : times.groups) {
    const Work work{.mostly_float64 = group->is_float64,
                    .bytes_read = amount(group->bytes_read),
                    .bytes_written = amount(group->bytes_written)};
    const std::size_t position = positions[group->id] = profile.stages.size();
    Profile::Stage& stage = profile.stages.emplace_back(Profile::Stage{
        .name = group->name(), .ms = times.group_ms[position], .bytes = work.bytes()});
    for (const std::size_t id : group->producers) {
      if (positions.contains(id)) stage.producers.push_back(positions.at(id));
    }
    if (group->operations) stage.flops = amount(*group->operations);
    if (!with_limits) continue;
    stage.peak_gflops = peaks.gflops(work);
    stage.peak_gbps = peaks.gbps(work);
  }
  return profile;
}

Profile profile_on_gpu(const Executable& executable, const Arguments& arguments,
                       const ProfileOptions& options) {
  runtime::cuda::Placement placement;
  for (const List<View>& views : {arguments.inputs, arguments.outputs}) {
    for (const View& view : views) placement.add(view, "an argument");
  }
  const cuda::DeviceScope scope(placement.ordinal());
  const runtime::cuda::Queue queue(placement.ordinal());
  runtime::cuda::synchronize(queue);

  const bool is_real = !gpu_is_simulated();
  runtime::cuda::Timeline timeline(queue);
  Times times = time_groups(executable, arguments, is_real ? options.seconds : 0, timeline);
  runtime::cuda::synchronize(queue);
  if (!is_real)
    times = {times.groups, std::vector<double>(times.groups.size()), 0, 0, times.computed};
  return profile_of(executable, arguments, times, is_real && options.limits);
}

}  // namespace

Profile Kernel::profile(List<View> inputs, const Sizes& sizes,
                        const ProfileOptions& options) const {
  if (std::isnan(options.seconds) || options.seconds < 0 || options.seconds > max_seconds)
    fail("a profile takes from 0 to {} seconds, not {}", max_seconds, options.seconds);
  return reporting_memory([&] {
    // The calls must not change the caller's arrays.
    std::vector<View> views(inputs.begin(), inputs.end());
    std::vector<Array> copies;
    for (const auto& [output, input] : executable_->signature.updates) {
      if (std::cmp_greater_equal(input, views.size())) continue;
      const View& view = inputs[input];
      views[input] =
          copies.emplace_back(view.device() == Device::Cpu ? Array::copy_of(view)
                                                           : cuda::to_device(cuda::to_host(view)));
    }
    const std::vector<Array> results = run(views, sizes);
    const std::vector<View> outputs(results.begin(), results.end());
    const Arguments arguments{views, outputs, sizes};
    if (executable_->cuda) return profile_on_gpu(*executable_, arguments, options);
    const runtime::Binding binding(executable_->signature, views, outputs, sizes);
    const auto call = executable_->versions
                          ? executable_->versions->choose(*executable_, binding, views, outputs)
                          : std::nullopt;
    const Executable& code = call ? *call->version : *executable_;
    const Arguments own = call ? Arguments{call->inputs, outputs, call->sizes} : arguments;
    HostTimeline timeline;
    return profile_of(code, own, time_groups(code, own, options.seconds, timeline), options.limits);
  });
}

}  // namespace texc
