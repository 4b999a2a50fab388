#include <algorithm>
#include <ranges>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "lower/nests/passes.h"
#include "schedule/primitives/primitives.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Statements nest as deep as levels do, and walks over them recurse.
constexpr std::size_t max_nested_levels = 64;

bool reads(const std::vector<Expr>& expressions, const Nest& producer) {
  return std::ranges::any_of(collect(expressions, Op::Load),
                             [&](const Expr& load) { return producer.writes(buffer_of(load)); });
}

/// How many of the reader's loops are around all its reads of `producer`.
std::size_t loops_around_reads(const Nest& reader, const Nest& producer) {
  std::size_t count = reader.loops.size() - (reader.is<Order>() ? 2 : 0);
  if (reader.reduces() && reads(reader.values, producer)) count = reader.accumulator_level();
  for (const Axis& axis : reader.reduce_axes) {
    if (reads({axis.lo(), axis.hi()}, producer))
      count = std::min(count, reader.loops_from(axis).front());
  }
  return count;
}

/// The loops around all reads of `producer` by `reader`, outermost first.
Loops loops_around(const Plan& plan, NestId reader, const Nest& producer) {
  Loops loops;
  std::size_t count = loops_around_reads(plan[reader], producer);
  for (NestId id = reader;;) {
    while (count > 0) loops.push_back(plan.loop_at(id, --count));
    const std::optional<LoopLevel>& level = plan[id].level;
    if (!level) break;
    id = level->nest;
    count = plan.position_of(*level) + 1;
  }
  std::ranges::reverse(loops);
  return loops;
}

Loops legal_levels(const Plan& plan, NestId id) {
  std::optional<Loops> common;
  for (const NestId reader : plan.readers(id)) {
    const Loops loops = loops_around(plan, reader, plan[id]);
    if (!common) common = loops;
    common->erase(std::ranges::mismatch(*common, loops).in1, common->end());
  }
  Loops levels = std::move(common).value_or(Loops());
  std::erase_if(levels, [&](const LoopId& at) {
    return plan[at.nest].loops[plan.position_of(at)].kind == LoopKind::Vector;
  });
  return levels;
}

void check_level(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  const LoopLevel& level = nest.level.value();
  const Loops legal = legal_levels(plan, id);
  const Nest& host = plan[level.nest];
  const std::optional<std::size_t> position = host.loop_of(level.axis);

  std::string reason = "a later directive has replaced that loop";
  if (position) {
    std::size_t depth = 0;
    for (const Nest* outer = &nest; outer->level && depth <= max_nested_levels; ++depth) {
      outer = &plan[outer->level->nest];
    }
    if (std::ranges::count(legal, LoopId(level)) == 0) {
      reason = host.loops[*position].kind == LoopKind::Vector
                   ? "that loop is vectorized"
                   : fmt::format("not all reads of {} are inside that loop", nest.name);
    } else if (depth > max_nested_levels) {
      reason = fmt::format("stages may nest at most {} deep", max_nested_levels);
    } else {
      return;
    }
  }
  std::vector<std::string> names;
  names.reserve(legal.size());
  for (const LoopId& at : legal) names.push_back(plan.name_of(at));
  throw Error(fmt::format("cannot compute {} at {}: {}", nest.name, plan.name_of(level), reason),
              fmt::format("{} can be computed {}{}", nest.name,
                          names.empty() ? "only on its own" : "at " + listed(names, "or"),
                          obstacle_to_inlining(plan, id).empty() ? ", or inlined" : ""),
              level.location);
}

/// A reducer that ignores an operand, or the inlining of a tuple that is used in part, can leave a
/// nest that nothing reads. It is computed nowhere.
void drop_unread_nests(Plan& plan) {
  const std::vector<NestId> order = plan.order();
  for (const NestId id : std::views::reverse(order)) {
    const Nest& nest = plan[id];
    if (!nest.is_pinned && !nest.is_output() && plan.readers(id).empty()) plan.remove(id);
  }
}

}  // namespace

void settle_levels(Plan& plan) {
  drop_unread_nests(plan);
  for (const NestId id : plan.order()) {
    std::ranges::stable_partition(plan[id].loops,
                                  [](const Loop& loop) { return loop.kind != LoopKind::Vector; });
  }
  const std::unordered_map<NestId, NestId> recurrences = recurrences_around(plan);
  // Readers first, so that the loops around each are known.
  for (const NestId id : std::views::reverse(plan.order())) {
    Nest& nest = plan[id];
    if (!nest.level && nest.is_open()) {
      if (const Loops legal = legal_levels(plan, id); !legal.empty())
        nest.level = LoopLevel{legal.back(), nest.location};
    }
    const auto around = recurrences.find(id);
    nest.is_in_step = around != recurrences.end();
    if ((!nest.is_in_step || settle_in_step(plan, id, around->second)) && nest.level)
      check_level(plan, id);
  }
}

}  // namespace texc::lowering
