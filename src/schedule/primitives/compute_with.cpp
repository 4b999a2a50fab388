// A reader of a recurrence can run within its loop, so that the steps need not all be kept:
//
//     for t: H[t] = f(H[t - 1])                  for t:
//     for t: Y[t] = g(H[t])            into        H[t % 2] = f(H[(t - 1) % 2])
//                                                  Y[t] = g(H[t % 2])
//
// The reader becomes one more member of the recurrence (schedule/steps.h).

#include <algorithm>
#include <unordered_set>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The member whose result `e` loads, if any.
const Recurrence::Member* member_read_by(const Expr& e, const Nest& recurrence) {
  const std::optional<std::size_t> which = recurrence.result_read_by(e);
  return which ? &std::get<Recurrence>(recurrence.kind).members[*which] : nullptr;
}

/// Whether the nest needs the recurrence's results by way of another nest.
bool needs_indirectly(const Plan& plan, NestId id, NestId recurrence) {
  std::vector<NestId> pending = plan.readers(recurrence);
  std::erase(pending, id);
  std::unordered_set<NestId> seen;
  while (!pending.empty()) {
    const NestId next = pending.back();
    pending.pop_back();
    if (next == id) return true;
    if (!seen.insert(next).second) continue;
    std::ranges::move(plan.readers(next), std::back_inserter(pending));
    // What reads a recurrence's earlier steps needs whatever its step does.
    if (const auto* other = std::get_if<Recurrence>(&plan[next].kind)) {
      for (const Recurrence::Member& member : other->members)
        std::ranges::move(plan.readers(member.earlier), std::back_inserter(pending));
    }
  }
  return false;
}

}  // namespace

std::string obstacle_to_joining(const Plan& plan, NestId id, NestId recurrence) {
  const Nest& nest = plan[id];
  const Nest& host = plan[recurrence];
  if (!host.is<Recurrence>() || host.is_in_step)
    return host.name + " does not have the outermost loops of a recurrence";
  if (std::ranges::count(plan.readers(recurrence), id) == 0) return "it does not read its results";
  if (nest.is_pinned || nest.is_open() || nest.is_in_step || nest.level)
    return "it must be a stage that could be computed anywhere, and has not been placed";
  if (nest.phase != host.phase) return "a size is computed between the two";
  if (needs_indirectly(plan, id, recurrence)) return "it also needs them through another stage";
  return "";
}

AxisMap axes_that_follow(const Plan& plan, NestId id, NestId recurrence) {
  const Nest& nest = plan[id];
  const Nest& host = plan[recurrence];
  const bool is_backward = std::get<Recurrence>(host.kind).is_backward;
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : nest.all_axes()) {
    if (axis.lo()->is_index && axis.hi()->is_index && !axis.hi()->reads_memory &&
        !axis.lo()->reads_memory)
      scope.assume_range(axis, axis.lo(), axis.hi());
  }

  AxisMap found(host.axes.size());
  for (std::size_t a = 0; a < found.size(); ++a) {
    for (std::size_t d = 0; d < nest.axes.size() && !found[a]; ++d) {
      const Axis& own = nest.axes[d];
      const auto is_reached = [&](const Expr& load) {
        const Recurrence::Member* member = member_read_by(load, host);
        if (member == nullptr) return true;
        if (!member->dimensions[a]) return false;
        const Expr& index = load->operands[*member->dimensions[a]];
        if (a > 0 || !uses(index, own)) return index.same_as(own);
        return simplifier.proves(is_backward ? index >= own : index <= own);
      };
      if (nest.unbroken_axis() != d && std::ranges::count(found, d) == 0 && is_const(own.lo(), 0) &&
          is_const(simplify(own.hi() <= host.axes[a].hi()), 1) &&
          std::ranges::all_of(plan.loads(id), is_reached))
        found[a] = d;
    }
  }
  return found;
}

void compute_with(Plan& plan, NestId id, const LoopId& loop) {
  Nest& nest = plan[id];
  Nest& host = plan[loop.nest];
  if (const std::string obstacle = obstacle_to_joining(plan, id, loop.nest); !obstacle.empty())
    fail("cannot compute {} with {}: {}", nest.name, plan.name_of(loop), obstacle);
  // Whether those axes suffice at this loop depends on later directives too, so lowering checks it.
  const AxisMap dimensions = axes_that_follow(plan, id, loop.nest);

  Rewriter in_step([&](const Expr& e) {
    const Recurrence::Member* member = member_read_by(e, host);
    return member != nullptr ? make_load(member->present, e->operands, e->value) : e;
  });
  nest.transform(std::ref(in_step));
  for (BufferPtr& result : nest.results) {
    const BufferPtr whole = host.results.emplace_back(result);
    result =
        plan.add_buffer(whole->name + "_now", whole->dtype, whole->shape, Buffer::Kind::Scratch);
    std::get<Recurrence>(host.kind).members.push_back({nullptr, result, dimensions});
    // A scan reads itself.
    nest.transform(Rewriter([&](const Expr& e) {
      return e->op == Op::Load && buffer_of(e) == whole ? make_load(result, e->operands, e->value)
                                                        : e;
    }));
  }
  nest.level = LoopLevel{loop, SourceScope::current()};
  nest.is_in_step = true;
  plan.redefined(id);
  plan.redefined(loop.nest);
  plan.restore_order();
}

NestId copy_out_of_recurrence(Plan& plan, NestId id, const NewName& name) {
  Nest copy;
  copy.name = plan.claim_name(new_stage_name(plan, name, plan[id].name + "_copy"));
  copy.location = SourceScope::current();
  copy.axes = plan[id].axes;
  for (Axis& axis : copy.axes) axis = texc::axis(axis.hi(), name_of(axis));
  NestId keeper = id;
  for (const BufferPtr& own : plan[id].results) {
    const BufferPtr whole = kept_result(plan, own);
    if (whole == own) continue;
    keeper = plan.producer(whole).value();
    BufferPtr& kept = *std::ranges::find(plan[keeper].results, whole);
    kept =
        plan.add_buffer(whole->name + "_local", whole->dtype, whole->shape, Buffer::Kind::Scratch);
    copy.results.push_back(whole);
    copy.values.push_back(make_load(kept, copy.axis_variables()));
  }
  copy.reset_loops();
  plan.redefined(keeper);
  const NestId made = plan.add(std::move(copy), keeper);
  plan.restore_order();
  return made;
}

namespace {

const Definition<compute_with> compute_with_directive({
    .name = "compute_with",
    .parameters = {"stage", "loop"},
    .example = "compute_with Y H_steps.t",
    .summary =
        "Computes a reader of a recurrence within its loop, as soon as what it reads is there.",
});

}  // namespace

}  // namespace texc::schedule
