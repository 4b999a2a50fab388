#include "fuzz/judge/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/diagnostics.h"
#include "codegen/compilation.h"
#include "fuzz/judge/allowed_results.h"
#include "fuzz/judge/hostile_call.h"
#include "runtime/executable.h"
#include "simulator/interface.h"
#include "texc/cuda.h"

namespace texc::fuzz {
namespace {

using interpreter::Scalar;

/// The results of a program, or its error.
struct Outcome {
  std::vector<Array> results;
  std::optional<std::string> error;

  template <typename F>
  explicit Outcome(const F& run) {
    try {
      results = run();
    } catch (const Error& thrown) {
      error = thrown.message();
    }
  }
};

Scalar element(const Array& array, std::int64_t i) {
  // Reading a bool as such would hide a byte other than 0 and 1.
  return interpreter::load(array.dtype() == Bool ? UInt8 : array.dtype(), array.data(), i);
}

std::string show(DType dtype, Scalar x) {
  if (is_complex(dtype)) return fmt::format("{} {}", x.real(), x.imag);
  if (is_float(dtype)) return fmt::format("{}", x.real());
  return dtype == UInt64 ? std::to_string(static_cast<std::uint64_t>(x.bits))
                         : std::to_string(x.bits);
}

std::string show(DType dtype, const Allowed& x) {
  if (x.is_point())
    return show(dtype, is_float(dtype) || is_complex(dtype) ? Scalar::of(x.real.low, x.imag.low)
                                                            : Scalar{x.bits});
  return fmt::format("from {} to {}", show(dtype, Scalar::of(x.real.low, x.imag.low)),
                     show(dtype, Scalar::of(x.real.high, x.imag.high)));
}

bool same_bits(const Array& a, const Array& b) {
  return a.size() == 0 || std::memcmp(a.data(), b.data(), a.size() * size_of(a.dtype())) == 0;
}

/// But for the signs of zeros, and which NaN it is.
bool same_values(const Array& a, const Array& b) {
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (!Allowed::just(a.dtype(), element(a, i)).holds(a.dtype(), element(b, i))) return false;
  }
  return true;
}

/// `options` for the system whose CPU they name.
BuildOptions with_triple(BuildOptions options) {
  const bool is_arm = options.cpu.starts_with("neoverse");
  if (!options.cpu.empty()) options.triple = is_arm ? "aarch64-linux-gnu" : "x86_64-linux-gnu";
  return options;
}

/// Where this machine cannot run the code of the CPU that the options name, the program is still
/// scheduled and lowered for that CPU. LLVM then splits its vectors, and uses this one's masks.
Kernel build_to_run_here(const Program& program, const BuildOptions& options) {
  if (options.cpu.empty()) return build(program.inputs, program.outputs, options);
  const codegen::Machine named = codegen::machine_for(with_triple(options));
  const Outcome runs([&] { return named.require_runnable(), std::vector<Array>(); });
  if (!runs.error) return build(program.inputs, program.outputs, options);

  codegen::Machine host("", options.threads);
  ir::Target description = named.target();
  description.cpu = host.target().cpu;
  description.has_avx_masks = host.target().has_avx_masks;
  // LLVM would emulate a masked access with a branch for each lane, and take minutes over them.
  description.narrowest_masked_element =
      std::max(description.narrowest_masked_element, host.target().narrowest_masked_element);
  const_cast<ir::Target&>(host.target()) = description;
  codegen::Compiled compiled =
      codegen::compile(ir::Graph(program.inputs, program.outputs), options, host);
  runtime::Code code = codegen::load(compiled);
  return Kernel(std::make_shared<const runtime::Executable>(std::move(compiled.linkage.signature),
                                                            std::move(code)));
}

/// The simulator, whose settings last for the process.
class Gpu {
 public:
  explicit Gpu(const Trial& trial) {
    if (trial.options.target != Device::Cuda) return;
    cuda::device_name();  // This throws, with the reason, if there is no driver.
    driver_ = dlopen("libcuda.so.1", RTLD_NOW);
    // NVRTC moves some guarded loads out of their branch. Garbage that is used still shows.
    set("TEXC_SIM_UNWRITTEN", "garbage");
    set("TEXC_SIM_ARCH", "sm_90");
  }

  void set(const char* name, const char* value) const {
    if (is_simulated()) TEXC_SIM_FIND(driver_, texc_sim_set)(name, value);
  }
  void check() const {
    const std::string report = is_simulated() ? TEXC_SIM_FIND(driver_, texc_sim_report)() : "";
    if (report.find("kernel ") != std::string::npos) throw Fault("GPU fault: " + report);
  }

 private:
  bool is_simulated() const {
    return driver_ != nullptr && TEXC_SIM_FIND(driver_, texc_sim_set) != nullptr;
  }

  void* driver_ = nullptr;
};

class Hearing {
 public:
  Hearing(const std::string& text, Trial trial, const Report& report)
      : report_(report),
        trial_(std::move(trial)),
        inputs_(inputs_for(trial_)),
        views_(inputs_.begin(), inputs_.end()),
        expected_(
            [&] { return interpret(program().inputs, program().outputs, views_, trial_.sizes); }),
        leeway_{.winograd = !program().schedule || text.find("winograd") != std::string::npos} {}

  std::string verdict() {
    const Gpu gpu(trial_);
    report_("doing", "building");
    std::optional<Kernel> kernel;
    try {
      kernel = build_to_run_here(program(), trial_.options);
    } catch (const Error& error) {
      return after_refusal(error.message());
    }

    const bool is_gpu = trial_.options.target == Device::Cuda;
    std::optional<Outcome> first;
    std::string verdict;
    for (const Placement placement :
         {Placement::BeforeGuardPage, Placement::AfterGuardPage, Placement::OwnScratch}) {
      if (is_gpu && placement == Placement::OwnScratch) break;
      gpu.set("TEXC_SIM_ORDER", first ? "reversed" : "forward");
      report_("doing", "running");
      Outcome actual([&] { return hostile_call(*kernel, trial_, inputs_, placement); });
      gpu.check();
      report_("doing", "judging");
      if (first && first->error.has_value() == actual.error.has_value() &&
          std::ranges::equal(first->results, actual.results, is_gpu ? same_values : same_bits))
        continue;
      verdict = compare(actual);
      if (first && (!is_gpu || trial_.options.repeatable))
        throw Fault("not repeatable: two calls give different bits");
      first = std::move(actual);
    }
    return verdict;
  }

  std::string as_case() const {
    constexpr std::int64_t most_elements = 2000;
    std::string lines;
    std::int64_t count = 0;
    const auto state = [&](std::string_view kind, const Tensor& tensor, const Array& array) {
      lines += fmt::format("#: {} {} {}[{}] =", kind, tensor.name(), to_string(array.dtype()),
                           fmt::join(array.shape(), ", "));
      for (std::int64_t i = 0; i < array.size() && ++count <= most_elements; ++i)
        lines += " " + show(array.dtype(), element(array, i));
      lines += "\n";
    };
    for (std::size_t i = 0; i < inputs_.size(); ++i) state("in", program().inputs[i], inputs_[i]);
    for (std::size_t i = 0; i < expected_.results.size(); ++i)
      state("out", program().outputs[i], expected_.results[i]);
    if (expected_.error) lines += "#: error index extent\n";
    return count <= most_elements ? lines : "";
  }

 private:
  const Program& program() const { return trial_.program; }

  AllowedResults allowed(int stand_in = 0) const {
    return allowed_results(program(), views_, trial_.sizes, {leeway_.winograd, stand_in});
  }

  std::string after_refusal(const std::string& message) const {
    if (expected_.error) return "both fail";
    BuildOptions plain = with_triple(trial_.options);
    plain.schedule = Schedule();
    const Outcome without_schedule(
        [&] { return lower(program().inputs, program().outputs, plain), std::vector<Array>(); });
    // NVRTC and LLVM have no right to refuse.
    if (program().schedule && !without_schedule.error && message.find("NVRTC") == std::string::npos)
      return "schedule refused";
    throw Fault("refused: " + message);
  }

  std::string compare(const Outcome& actual) const {
    if (actual.error) {
      if (expected_.error) return "both fail";
      const auto says = [&](const char* words) {
        return actual.error->find(words) != std::string::npos;
      };
      if (trial_.is_in_place && (says("overlap") || says("at one address")))
        return "refused in place";
      if (allowed().may_fail) return "rounding decides an index";
      throw Fault("needless error: " + *actual.error);
    }
    if (expected_.error) return after_unreported_error(actual.results);
    if (std::ranges::equal(expected_.results, actual.results, same_values)) return "equal";

    const AllowedResults bounds = allowed();
    require_within(bounds, expected_.results, "the fuzzer's own bounds miss the interpreter");
    require_within(bounds, actual.results, "wrong answer");
    for (const std::vector<Allowed>& output : bounds.outputs) {
      if (2 * std::ranges::count_if(output, &Allowed::is_anything) > std::ssize(output))
        return "rounding decides most of an output";
    }
    return "within rounding";
  }

  /// A bad index may go unreported if no output needs it.
  std::string after_unreported_error(const std::vector<Array>& results) const {
    if (expected_.error->find(" at index ") == std::string::npos)
      throw Fault("missed error: " + *expected_.error);
    for (const int stand_in : {0, 1, -7})
      require_within(allowed(stand_in), results, "missed error: " + *expected_.error);
    return "no output needs the bad index";
  }

  void require_within(const AllowedResults& bounds, const std::vector<Array>& results,
                      const std::string& otherwise) const {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const DType dtype = results[i].dtype();
      for (std::int64_t at = 0; at < results[i].size(); ++at) {
        const Allowed& allowed = bounds.outputs[i][at];
        if (allowed.holds(dtype, element(results[i], at))) continue;
        throw Fault(fmt::format("{}: element {} of {} is {}, not {}", otherwise, at,
                                program().outputs[i].name(), show(dtype, element(results[i], at)),
                                show(dtype, allowed)));
      }
    }
  }

  const Report& report_;
  Trial trial_;
  std::vector<Array> inputs_;
  std::vector<View> views_;
  Outcome expected_;
  Leeway leeway_;
};

/// Sizes that the plain loops can have must get an automatic schedule too.
std::string verdict_on_large_sizes(Trial trial) {
  const auto lowers = [&] { return schedule_of(trial), std::vector<Array>(); };
  const Outcome automatic(lowers);
  if (!automatic.error) return "scheduled";
  trial.options.schedule = Schedule();
  if (Outcome(lowers).error) return "large sizes refused";
  throw Fault("refused: " + *automatic.error);
}

}  // namespace

std::string schedule_of(const Trial& trial) {
  BuildOptions options = with_triple(trial.options);
  for (const auto& [name, size] : trial.large_sizes) {
    if (trial.sizes.contains(name)) options.sizes[name] = size;
  }
  return lower(trial.program.inputs, trial.program.outputs, options, Form::Schedule);
}

void judge(const std::string& text, const Report& report) {
  try {
    report("doing", "reading");
    Trial trial(text);
    if (!trial.large_sizes.empty()) {
      report("doing", "scheduling");
      return report("verdict", verdict_on_large_sizes(std::move(trial)));
    }
    report("doing", "interpreting");
    report("verdict", Hearing(text, std::move(trial), report).verdict());
  } catch (const Error& error) {
    report("verdict", "malformed");
    report("reason", error.what());
  } catch (const Fault& fault) {
    report("fault", fault.what());
  }
}

std::string as_case(const std::string& text) {
  return Hearing(text, Trial(text), [](std::string_view, std::string_view) {}).as_case();
}

}  // namespace texc::fuzz
