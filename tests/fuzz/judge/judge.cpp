#include "fuzz/judge/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/diagnostics.h"
#include "driver/cpu_compilation.h"
#include "fuzz/judge/fault.h"
#include "fuzz/judge/hostile_call.h"
#include "fuzz/judge/in_place.h"
#include "fuzz/judge/reference.h"
#include "runtime/executable.h"
#include "simulator/interface.h"
#include "texc/cuda.h"

namespace texc::fuzz {
namespace {

/// The message of the `Error` that `action` throws, if it throws one.
template <typename F>
std::optional<std::string> error_of(const F& action) {
  return Outcome::of([&] { return action(), std::vector<Array>(); }).error;
}

bool same_bits(const Array& a, const Array& b) {
  return a.size() == 0 || std::memcmp(a.data(), b.data(), a.size() * size_of(a.dtype())) == 0;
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
  const codegen::Machine named = driver::machine_for(with_triple(options));
  if (!error_of([&] { named.require_runnable(); }))
    return build(program.inputs, program.outputs, options);

  codegen::Machine host("", options.threads);
  ir::Target description = named.target();
  description.cpu = host.target().cpu;
  description.has_avx_masks = host.target().has_avx_masks;
  description.has_slow_masked_stores = host.target().has_slow_masked_stores;
  // Those that this CPU lacks become plain arithmetic.
  description.dot_instructions = host.target().dot_instructions;
  if (description.vector_bytes > host.target().vector_bytes) description.dot_instructions.clear();
  // LLVM would emulate a masked access with a branch for each lane, and take minutes over them.
  description.narrowest_masked_element =
      std::max(description.narrowest_masked_element, host.target().narrowest_masked_element);
  const_cast<ir::Target&>(host.target()) = description;
  driver::Compiled compiled =
      driver::compile(ir::Graph(program.inputs, program.outputs), options, host);
  runtime::Code code = driver::load(compiled);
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

/// A refusal to build must be one of the program, or else of a schedule that the trial gives.
std::string verdict_on_refusal(const Trial& trial, const Reference& reference,
                               const std::string& message) {
  const Program& program = trial.program;
  BuildOptions plain = with_triple(trial.options);
  plain.schedule = Schedule();
  if (error_of([&] { lower(program.inputs, program.outputs, plain); }))
    return reference.verdict_on({.error = message});
  // NVRTC and LLVM have no right to refuse.
  if (program.schedule && message.find("NVRTC") == std::string::npos) return "schedule refused";
  throw Fault("refused: " + message);
}

std::string verdict_on_calls(Trial trial, const Report& report) {
  const std::vector<Array> inputs = inputs_for(trial);
  const Reference reference(trial, inputs);
  const Gpu gpu(trial);
  report("doing", "building");
  std::optional<Kernel> kernel;
  try {
    kernel = build_to_run_here(trial.program, trial.options);
  } catch (const Error& error) {
    return verdict_on_refusal(trial, reference, error.message());
  }

  const bool is_gpu = trial.options.target == Device::Cuda;
  std::optional<Outcome> first;
  std::string verdict;
  for (const Placement placement :
       {Placement::BeforeGuardPage, Placement::AfterGuardPage, Placement::OwnScratch}) {
    if (is_gpu && placement == Placement::OwnScratch) break;
    gpu.set("TEXC_SIM_ORDER", first ? "reversed" : "forward");
    report("doing", "running");
    Outcome actual = hostile_call(*kernel, trial, inputs, placement);
    if (const std::ptrdiff_t shared = shared_input(trial);
        shared >= 0 && actual.error && is_about_sharing(*actual.error)) {
      check_refusal_in_place(trial, schedule_of(trial),
                             is_broadcast(trial.program.inputs[shared], trial), *actual.error);
      // The kernel must still be right with an output of its own.
      trial.is_in_place = false;
      actual = hostile_call(*kernel, trial, inputs, placement);
    }
    gpu.check();
    report("doing", "judging");
    if (first && first->error == actual.error &&
        std::ranges::equal(first->results, actual.results, is_gpu ? same_values : same_bits))
      continue;
    verdict = reference.verdict_on(actual);
    // Threads race to report their bad indices.
    if (first && !(first->error && actual.error) && (!is_gpu || trial.options.repeatable))
      throw Fault("not repeatable: two calls give different bits");
    first = std::move(actual);
  }
  return verdict;
}

/// Sizes that the plain loops can have must get an automatic schedule too.
std::string verdict_on_large_sizes(Trial trial) {
  const auto lowers = [&] { schedule_of(trial); };
  const std::optional<std::string> refusal = error_of(lowers);
  if (!refusal) return "scheduled";
  trial.options.schedule = Schedule();
  if (error_of(lowers)) return "large sizes refused";
  throw Fault("refused: " + *refusal);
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
    report("verdict", verdict_on_calls(std::move(trial), report));
  } catch (const Error& error) {
    report("verdict", "malformed");
    report("reason", error.what());
  } catch (const Fault& fault) {
    report("fault", fault.what());
  }
}

std::string as_case(const std::string& text) {
  constexpr std::int64_t most_elements = 2000;
  const Trial trial(text);
  const std::vector<Array> inputs = inputs_for(trial);
  const Outcome expected = Reference(trial, inputs).expected();
  std::string lines;
  std::int64_t count = 0;
  const auto state = [&](std::string_view kind, const Tensor& tensor, const Array& array) {
    lines += fmt::format("#: {} {} {}[{}] =", kind, tensor.name(), to_string(array.dtype()),
                         fmt::join(array.shape(), ", "));
    for (std::int64_t i = 0; i < array.size() && ++count <= most_elements; ++i)
      lines += " " + spelled_element(array, i);
    lines += "\n";
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) state("in", trial.program.inputs[i], inputs[i]);
  for (std::size_t i = 0; i < expected.results.size(); ++i)
    state("out", trial.program.outputs[i], expected.results[i]);
  if (expected.error) lines += "#: error index extent\n";
  return count <= most_elements ? lines : "";
}

}  // namespace texc::fuzz
