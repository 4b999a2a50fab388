//                                                  register M = -inf
//     for p in 0..n:                               for p in the steps that have work:
//       M = maximum(select(p > 0, M, -inf), ..)  ->  M = maximum(M, ..)
//
// Once no step depends on being the first, those that leave the state as it is can be skipped.

#include <algorithm>

#include "ir/linear.h"
#include "ir/walk.h"
#include "lower/gpu/passes.h"
#include "lower/nests/kept_steps.h"
#include "schedule/steps.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Whether `e` is an element of the step before, or a constant where there is none.
bool is_state_or_start(const Expr& e, const BufferPtr& earlier, std::size_t time_dimension) {
  if (e->op != Op::Select || e->operands[1]->op != Op::Load || !is_const(e->operands[2]))
    return false;
  const Expr& load = e->operands[1];
  if (buffer_of(load) != earlier) return false;
  const std::optional<Linear> slack = slack_of(e->operands[0]);
  return slack && provably_equal(slack->expr(), load->operands[time_dimension]);
}

/// Sets a member's first value before the loop. That takes a member that is one warp tile and
/// starts as one constant; for any other it changes nothing and returns false.
bool start_ahead(const Plan& plan, LoopNests& loops, NestId id, std::size_t member) {
  const BufferPtr& earlier = std::get<Recurrence>(plan[id].kind).members[member].earlier;
  if (earlier == nullptr) return true;
  const KeptSteps kept = kept_steps(plan, loops, id, member);
  if (kept.window != 1 || !kept.is_of_block || !plan[plan.writer(earlier).value()].is_warp_tile())
    return false;

  ExprSet starts;
  std::vector<std::pair<NestId, Nest>> changed;
  for (const NestId reader : plan.readers(earlier)) {
    Nest& nest = changed.emplace_back(reader, loops.at(reader).definition).second;
    nest.transform(Rewriter([&](const Expr& e) {
      if (!is_state_or_start(e, earlier, kept.time_dimension)) return e;
      starts.insert(e->operands[2]);
      return make_load(plan[id].results[member], e->operands[1]->operands);
    }));
    const auto is_left = [&](const Expr& load) { return buffer_of(load) == earlier; };
    if (std::ranges::any_of(collect(nest.expressions(), Op::Load), is_left)) return false;
  }
  if (starts.size() != 1) return false;
  for (auto& [reader, nest] : changed) loops.at(reader).definition = std::move(nest);
  loops.at(id).initial_states.push_back({plan[id].results[member], *starts.begin()});
  return true;
}

void skip_idle_steps(const Nest& recurrence, LoopNest& loops) {
  const std::size_t depth = last_time_loop(recurrence) + 1;
  Substituter in_loops(ir::bind(recurrence.axis_variables(), loops.point));
  Simplifier simplifier;
  for (const Expr& condition : std::get<Recurrence>(recurrence.kind).has_work) {
    const Expr never = holds_throughout(simplifier(!in_loops(condition)),
                                        loops.variables_inside(depth), simplifier);
    if (never.defined())
      loops.guards.push_back({.condition = simplifier(!never), .is_pure = false, .depth = depth});
  }
}

}  // namespace

void start_states_ahead(const Plan& plan, LoopNests& loops) {
  for (const NestId id : plan.order()) {
    const auto* recurrence = std::get_if<Recurrence>(&plan[id].kind);
    if (recurrence == nullptr || recurrence->is_backward) continue;
    bool may_skip = true;
    for (std::size_t i = 0; i < recurrence->members.size(); ++i) {
      // A reader that has joined the steps needs each of them.
      const Nest& writer = plan[plan.writer(plan[id].results[i]).value()];
      may_skip &= recurrence->members[i].earlier != nullptr ||
                  plan.position_of(writer.level.value()) < first_time_loop(plan[id]);
      may_skip &= start_ahead(plan, loops, id, i);
    }
    if (may_skip) skip_idle_steps(plan[id], loops.at(id));
  }
}

}  // namespace texc::lowering
