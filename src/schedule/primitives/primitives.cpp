#include "schedule/primitives/primitives.h"

#include <map>

#include "base/diagnostics.h"

namespace texc::schedule {

void apply(const Directive& directive, Plan& plan) {
  static const std::map<std::string_view, void (*)(const Directive&, Plan&)> primitives{
      {"split", split},
      {"partition", partition},
      {"tile", tile},
      {"fuse", fuse},
      {"reorder", reorder},
      {"unroll", unroll},
      {"vectorize", vectorize},
      {"parallel", parallel},
      {"prefetch", prefetch},
      {"compute_inline", compute_inline},
      {"compute_at", compute_at},
      {"cache_read", cache_read},
      {"cache_write", cache_write},
      {"layout", layout},
      {"rfactor", rfactor},
      {"merge", merge},
      {"winograd", winograd},
      {"pad", pad},
      {"bind", bind},
      {"scope", scope},
      {"double_buffer", double_buffer},
      {"tensorize", tensorize},
      {"sort", sort},
  };
  const SourceScope scope(directive.location);
  primitives.at(directive.name)(directive, plan);
}

Plan apply_schedule(Plan plan, const Schedule& schedule) {
  for (const Directive& directive : schedule.directives()) {
    if (directive.kind == Directive::Kind::Primitive) apply(directive, plan);
  }
  return plan;
}

std::string loop_name(const Nest& nest, std::size_t position) {
  return nest.name + "." + ir::name_of(nest.loops[position].axis);
}

LoopRef find_loop(const Plan& plan, const std::string& name) {
  const std::size_t dot = name.find('.');
  const NestId id = plan.nest_named(name.substr(0, dot));
  const std::string axis = name.substr(dot + 1);
  std::vector<std::string> names;
  for (const Loop& loop : plan[id].loops) {
    if (ir::name_of(loop.axis) == axis) return {id, names.size()};
    names.push_back(ir::name_of(loop.axis));
  }
  throw Error(fmt::format("{} has no loop called {}", plan[id].name, axis),
              names.empty() ? "it has no loops" : "its loops here are " + listed(names, "and"));
}

std::string new_stage_name(const Directive& directive, const Plan& plan, const std::string& usual) {
  if (directive.new_names.empty()) return usual;
  const std::string& name = directive.new_names.front();
  if (plan.has_name(name)) fail("cannot call the new stage {}: that name is taken", name);
  return name;
}

}  // namespace texc::schedule
