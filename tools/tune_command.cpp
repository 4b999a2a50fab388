#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/diagnostics.h"
#include "base/printable.h"
#include "commands.h"
#include "measure/random_inputs.h"
#include "measure/sizes.h"
#include "measure/timing.h"
#include "print_json.h"
#include "progress.h"
#include "setup.h"
#include "texc/tune.h"

namespace texc::cli {
namespace {

std::string verdict(const Tuning& tuning) {
  const std::string timed = counted(tuning.candidates, "schedule", "schedules");
  if (tuning.changes.empty())
    return fmt::format("Of {}, the automatic one is the fastest, at {}.", timed,
                       measure::duration_text(tuning.ms));
  return fmt::format("Of {}, the fastest takes {}, and the automatic one {}.", timed,
                     measure::duration_text(tuning.ms),
                     measure::duration_text(tuning.automatic_ms));
}

}  // namespace

void tune_command(Request request) {
  const Program program = load_checked(request);
  const std::vector<std::optional<Array>> loaded = load_inputs(request, program);
  const Sizes sizes = all_sizes(request, program, loaded);
  BuildOptions options = build_options(request, program, sizes);
  options.on_progress = {};
  const std::vector<Array> arrays =
      on_device(options.target, measure::random_inputs(program, sizes, 0, loaded));

  ProgressLine line;
  const Tuning tuning = tune(
      program.inputs, program.outputs, std::vector<View>(arrays.begin(), arrays.end()), options,
      {.seconds = request.seconds,
       .candidates = request.candidates,
       .on_progress = [&](const Tuning& so_far) { line.show(verdict(so_far)); }},
      request.dynamic ? measure::sizes_beyond_shapes(program, sizes) : Sizes());
  line.wipe();

  if (request.json) {
    const nlohmann::ordered_json json{
        {"median_ms", tuning.ms},          {"automatic_ms", tuning.automatic_ms},
        {"candidates", tuning.candidates}, {"drawn", tuning.drawn},
        {"changes", tuning.changes},       {"schedule", to_string(tuning.schedule)}};
    return print_json(json);
  }
  fmt::print("# {}\n", verdict(tuning));
  for (const std::string& change : tuning.changes)
    fmt::print("# It changes {}.\n", printable(change));
  fmt::print("{}", printable(to_string(tuning.schedule), "\n"));
}

}  // namespace texc::cli
