#include "fuzz/judge/winograd_taps.h"

#include <algorithm>

#include "ir/expand_complex.h"
#include "schedule/import/import.h"
#include "schedule/primitives/primitives.h"

namespace texc::fuzz {
namespace {

using schedule::Directive;

/// The taps are the reduce axes that the directive takes away: its products, which come just before
/// the stage, are summed over the others.
void apply_winograd(const Directive& directive, schedule::Plan& plan, WinogradTaps& taps) {
  schedule::Words words{directive.as<schedule::Command>()->arguments, {}};
  const schedule::NestId id = schedule::Argument<schedule::LoopId>::read(words, plan).nest;
  const schedule::Nest sum = plan[id];
  apply(directive, plan);
  const schedule::Nest& products = plan[*(std::ranges::find(plan.order(), id) - 1)];
  for (const Axis& axis : sum.reduce_axes) {
    const auto is_same = [&](const Axis& kept) { return ir::name_of(kept) == ir::name_of(axis); };
    if (std::ranges::none_of(products.reduce_axes, is_same))
      taps[sum.combiner.get()].insert(ir::name_of(axis));
  }
}

void follow(schedule::Plan plan, const Schedule& schedule, WinogradTaps& taps) {
  for (const Directive& directive : schedule.directives()) {
    if (const auto* fork = directive.as<schedule::Specialization>())
      follow(plan, fork->alternative, taps);
    const auto* command = directive.as<schedule::Command>();
    if (command == nullptr) continue;
    try {
      if (command->primitive->form.name == "winograd") {
        apply_winograd(directive, plan, taps);
      } else {
        apply(directive, plan);
      }
    } catch (const Error&) {
      return;  // The compiler refuses this version, or never comes to it.
    }
  }
}

}  // namespace

WinogradTaps winograd_taps(const Trial& trial) {
  const Program& program = trial.program;
  WinogradTaps taps;
  if (!program.schedule || trial.is_automatic ||
      to_string(*program.schedule).find("winograd") == std::string::npos)
    return taps;
  follow(schedule::import_graph(ir::expand_complex(ir::Graph(program.inputs, program.outputs)),
                                trial.options.sizes),
         *program.schedule, taps);
  return taps;
}

}  // namespace texc::fuzz
