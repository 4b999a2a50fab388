#include <fmt/core.h>

#include "bench_report.h"
#include "commands.h"
#include "measure/gpu.h"
#include "measure/random_inputs.h"
#include "measure/sizes.h"
#include "setup.h"
#include "texc/cuda.h"
#include "texc/host.h"

namespace texc::cli {
namespace {

/// All but the machine's limits, which are measured once this has freed its memory.
BenchReport run_kernel(Request& request) {
  BenchReport report;
  report.threads = request.threads > 0 ? request.threads : thread_count();
  // This starts the driver, which is no part of compiling.
  if (request.target == Device::Cuda) report.gpu = cuda::device_name();

  read_arguments_of_model(request);
  const Sizes asked = request.sizes;
  const measure::Stopwatch reading;
  Program program = load_checked(request);
  report.compile_ms = reading.milliseconds();

  const std::vector<std::optional<Array>> loaded = load_inputs(request, program);
  report.sizes = all_sizes(request, program, loaded);

  const std::vector<Array> arrays = measure::random_inputs(program, report.sizes, 0, loaded);
  report.work =
      measure::count_work(program, report.sizes, std::vector<View>(arrays.begin(), arrays.end()));
  // A caller passes only the sizes that no shape gives, so the timed call does the same.
  const Sizes passed =
      request.dynamic ? measure::sizes_beyond_shapes(program, report.sizes) : Sizes();

  const measure::Stopwatch compiling;
  const Kernel kernel = build_alone(request, std::move(program), report.sizes);
  report.compile_ms += compiling.milliseconds();

  const std::vector<Array> placed = on_device(kernel.device(), arrays);
  const std::vector<View> inputs(placed.begin(), placed.end());
  const Sizes symbolic = request.dynamic ? report.sizes : Sizes();
  const std::vector<Array> results = kernel.run(inputs, symbolic);
  const std::vector<View> outputs(results.begin(), results.end());
  const auto call = [&] { kernel(inputs, outputs, passed); };
  if (request.target == Device::Cpu) {
    report.timing = measure::time_calls(call, request.seconds);
  } else {
    cuda::synchronize();
    if (!measure::gpu_is_simulated())
      report.timing = measure::time_gpu_calls(call, request.seconds);
  }
  if (request.stages || request.form == Form::Dot) {
    report.profile = kernel.profile(inputs, symbolic,
                                    {.seconds = request.seconds, .limits = !request.no_limits});
  }
  report.sizes.insert(asked.begin(), asked.end());
  return report;
}

}  // namespace

void bench_command(Request request) {
  BenchReport report = run_kernel(request);
  if (report.profile && request.form == Form::Dot) return fmt::print("{}", to_dot(*report.profile));
  if (!request.no_limits && report.timing) {
    report.limits = request.target == Device::Cpu
                        ? measure::measure_limits(report.work, report.threads)
                        : measure::measure_gpu_limits(report.work);
  }
  if (request.json) return print_as_json(report);
  print_as_text(report);
  if (report.profile) fmt::print("\n{}", to_string(*report.profile));
}

}  // namespace texc::cli
