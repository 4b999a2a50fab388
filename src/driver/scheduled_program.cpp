#include "driver/scheduled_program.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "autoschedule/auto_schedule.h"
#include "driver/describe_groups.h"
#include "driver/signature_of.h"
#include "interpreter/associativity.h"
#include "ir/expand_complex.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"
#include "schedule/print_dot.h"

namespace texc::driver {
namespace {

/// The function of an extern stage, as the runtime calls it.
runtime::HostCall host_call_of(const ir::Stage& stage) {
  runtime::HostCall call{stage.function, {}, {}};
  for (const Tensor& input : stage.operands)
    call.inputs.push_back({input.dtype(), input.shape().size()});
  for (const auto& output : stage.outputs)
    call.outputs.push_back({output.dtype, stage.shape.size()});
  return call;
}

/// Later directives build on the loops and stages of earlier ones, so a schedule that would give a
/// wrong result is set aside as a whole.
Schedule choose_schedule(const schedule::Plan& plan, const std::optional<Schedule>& given,
                         const ir::Target& target) {
  const bool is_usable = given && !schedule::breaks_plain_order(plan, *given);
  autoschedule::Choices choices;
  Schedule chosen = is_usable ? *given : autoschedule::auto_schedule(plan, target, choices);
  schedule::explain_plain_order(plan, chosen);
  if (given && !is_usable)
    chosen.comment("The program's own schedule would regroup it, so this is the automatic one.");
  return chosen;
}

}  // namespace

void Linkage::move_into(runtime::Code& code) {
  code.constants = std::move(constants);
  code.host_calls = std::move(host_calls);
  code.groups = std::move(groups);
}

schedule::Plan plain_plan(const ir::Graph& graph, const Sizes& sizes,
                          std::vector<schedule::Origin>* origins) {
  return schedule::import_graph(interpreter::mark_non_associative(ir::expand_complex(graph)), sizes,
                                origins);
}

PassObserver pass_timer(const BuildOptions& options) {
  using Clock = std::chrono::steady_clock;
  return [&report = options.on_pass, last = Clock::now()](std::string_view pass) mutable {
    if (!report) return;
    report(pass, std::chrono::duration<double, std::milli>(Clock::now() - last).count());
    last = Clock::now();
  };
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a graph that is moved in ends here.
ScheduledProgram::ScheduledProgram(ir::Graph graph, const BuildOptions& options,
                                   const ir::Target& target, const PassObserver& finished)
    : ScheduledProgram(signature_of(graph, options.sizes), graph, options, target, finished) {}

ScheduledProgram::ScheduledProgram(runtime::Signature signature, const ir::Graph& graph,
                                   const BuildOptions& options, const ir::Target& target,
                                   const PassObserver& finished)
    : linkage{std::move(signature)} {
  linkage.signature.device = target.gpu ? Device::Cuda : Device::Cpu;
  std::vector<schedule::Origin> origins;
  plan_ = plain_plan(graph, options.sizes, &origins);
  for (const ir::StagePtr& stage : std::exchange(plan_.constants, {}))
    linkage.constants.push_back(stage->data.value());
  for (const ir::StagePtr& stage : std::exchange(plan_.externs, {}))
    linkage.host_calls.push_back(host_call_of(*stage));
  finished("check accesses");

  schedule_ = choose_schedule(plan_, options.schedule, target);
  finished("schedule");

  codegen::Formulas formulas(plan_.parameters.sizes, linkage.groups.terms);
  loops = lowering::build_loops(plan_, schedule_, target, finished, [&](const auto& version) {
    std::ranges::move(describe_groups(plan_, origins, version, formulas),
                      std::back_inserter(linkage.groups.groups));
  });
  for (const auto& [output, input] : loops.parameters.aliases)
    linkage.signature.in_place.emplace_back(output, input);
}

std::string ScheduledProgram::show(Form form) const {
  if (form == Form::Schedule) return to_string(schedule_);
  return schedule::to_dot(plan_, schedule::apply_schedule(plan_, schedule_));
}

}  // namespace texc::driver
