#include "frontend/text/outdated_schedule.h"

#include <algorithm>
#include <set>

#include "base/characters.h"
#include "ir/expand_complex.h"
#include "schedule/import/import.h"
#include "schedule/primitives/primitives.h"

namespace texc::text {
namespace {

std::set<std::string_view> words_in_comments(std::string_view text) {
  std::set<std::string_view> words;
  bool in_comment = false;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), continues_identifier);
    if (in_comment && end != at) words.emplace(at, end);
    in_comment = *at == '#' || (in_comment && *at != '\n' && *at != '\r');
    at = std::max(end, at + 1);
  }
  return words;
}

bool applies(schedule::Plan plan, const Schedule& schedule) {
  for (const schedule::Directive& directive : schedule.directives()) {
    const auto* fork = directive.as<schedule::Specialization>();
    if (fork != nullptr && !applies(plan, fork->alternative)) return false;
    try {
      schedule::apply(directive, plan);
    } catch (const Error&) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool has_outdated_schedule(const Program& program, std::string_view block, const Symbols& symbols) {
  const std::set<std::string_view> words = words_in_comments(block);
  const auto is_explained = [&](const ir::StagePtr& stage) {
    return stage->call != nullptr && !symbols.has(stage->name()) && words.contains(stage->name());
  };
  if (words.empty() || std::ranges::none_of(ir::stages_behind(program.outputs), is_explained))
    return false;
  const ir::Graph graph = ir::expand_complex(ir::Graph(program.inputs, program.outputs));
  return !applies(schedule::import_graph(graph, {}), program.schedule.value());
}

}  // namespace texc::text
