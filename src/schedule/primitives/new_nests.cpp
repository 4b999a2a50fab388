#include "schedule/primitives/new_nests.h"

#include <algorithm>
#include <unordered_set>

#include "base/unique_names.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/safe_reads.h"

namespace texc::schedule {

using namespace ir;

namespace {

bool is_unread(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  return !nest.results.empty() && !nest.is_output() && !nest.is_pinned && plan.readers(id).empty();
}

}  // namespace

void remove_unread_maps(Plan& plan, std::vector<Expr> read) {
  while (!read.empty()) {
    const std::optional<NestId> producer = plan.producer(buffer_of(read.back()));
    read.pop_back();
    if (!producer || !plan[*producer].is<Map>() || !is_unread(plan, *producer)) continue;
    std::ranges::copy(plan.loads(*producer), std::back_inserter(read));
    plan.remove(*producer);
  }
}

bool depends_on(const Plan& plan, NestId reader, NestId producer) {
  // Only the nests that come between the two can link them.
  const auto first = std::ranges::find(plan.order(), producer);
  const auto last = std::find(first, plan.order().end(), reader);
  if (last == plan.order().end()) return false;
  std::unordered_set<NestId> unseen(first, last);
  std::vector<NestId> pending{producer};
  while (!pending.empty()) {
    const NestId id = pending.back();
    pending.pop_back();
    for (const NestId next : plan.readers(id)) {
      if (next == reader) return true;
      if (unseen.erase(next) > 0) pending.push_back(next);
    }
  }
  return false;
}

bool needs_results_of(const Plan& plan, const std::vector<Expr>& expressions, NestId producer) {
  return std::ranges::any_of(collect(expressions, Op::Load), [&](const Expr& load) {
    const std::optional<NestId> source = plan.producer(buffer_of(load));
    return source && (*source == producer || depends_on(plan, *source, producer));
  });
}

std::string obstacle_to_rewriting(const Nest& nest) {
  const auto is_marked = [](const Loop& loop) { return loop.kind != LoopKind::Serial; };
  if (!nest.relations.empty() || nest.level || std::ranges::any_of(nest.loops, is_marked))
    return "it is already scheduled";
  return nest.is_open() ? "it is computed at indices from data" : "";
}

std::string obstacle_to_sharing_work(const Nest& nest) {
  return nest.is_in_step ? "it is part of a recurrence" : obstacle_to_rewriting(nest);
}

std::vector<Axis> axes_used(const Nest& nest, const std::vector<Expr>& expressions) {
  std::vector<Axis> axes = nest.all_axes();
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::none_of(expressions, [&](const Expr& e) { return uses(e, axis); });
  });
  return axes;
}

Expr tabulate(Plan& plan, NestId reader, const std::string& name, const std::vector<Axis>& axes,
              const Expr& value) {
  return tabulate(plan, reader, name, axes, std::vector{value}).front();
}

std::vector<Expr> tabulate(Plan& plan, NestId reader, const std::string& name,
                           const std::vector<Axis>& axes, const std::vector<Expr>& values) {
  Nest nest;
  nest.axes = axes;
  for (const Expr& value : values) nest.values.push_back(with_safe_reads(plan, axes, value));
  const NestId id = add_producer(plan, reader, name, std::move(nest));
  return loads_at(plan[id], {axes.begin(), axes.end()});
}

NestId add_producer(Plan& plan, NestId reader, const std::string& name, Nest nest) {
  // No two nests share an axis.
  Substitution renamed;
  UniqueNames names;
  for (std::vector<Axis>* axes : {&nest.axes, &nest.reduce_axes}) {
    for (Axis& axis : *axes) {
      const Expr variable = make_variable(names.claim(name_of(axis)), Variable::Kind::Axis);
      renamed[axis] = variable;
      axis = Axis(variable, axis.lo(), axis.hi());
    }
  }
  nest.transform(Substituter(renamed));
  nest.location = plan[reader].location;
  nest.results.clear();
  for (const Expr& value : nest.values)
    nest.results.push_back(plan.add_scratch(name, value.dtype(), nest.axes));
  nest.name = nest.results.front()->name;
  nest.storage = {};
  nest.is_in_step = false;
  nest.reset_loops();
  return plan.add(std::move(nest), reader);
}

Expr add_and_load(Plan& plan, NestId reader, const std::string& name, Nest nest) {
  std::vector<Expr> index = nest.axis_variables();
  const NestId id = add_producer(plan, reader, name, std::move(nest));
  return make_load(plan[id].results.front(), std::move(index));
}

std::vector<Expr> loads_at(const Nest& nest, const std::vector<Expr>& index, Mark mark) {
  std::vector<Expr> loads;
  loads.reserve(nest.results.size());
  for (const BufferPtr& result : nest.results) loads.push_back(make_load(result, index, mark));
  return loads;
}

void replace_reduction(Plan& plan, NestId id, const std::vector<Expr>& values) {
  Nest& nest = plan[id];
  nest.values = Substituter(ir::bind(nest.accumulators, values))(nest.values);
  nest.clear_reduction();
  nest.reset_loops();
  plan.redefined(id);
}

void set_operand(Plan& plan, NestId id, const Expr& operand, const std::vector<Expr>& values) {
  std::vector<Expr> read = plan.loads(id);
  plan[id].operands = {operand};
  plan[id].where = true;
  plan[id].values = values;
  plan.redefined(id);
  remove_unread_maps(plan, std::move(read));
}

void remove_if_unread(Plan& plan, NestId id) {
  if (!is_unread(plan, id)) return;
  std::vector<Expr> read = plan.loads(id);
  plan.remove(id);
  remove_unread_maps(plan, std::move(read));
}

Expr restart_as_sum(Nest& nest, DType dtype) {
  nest.set_reduction(instantiate(sum.definition(), {dtype}), {make_const(dtype, 0)});
  return nest.accumulators.front();
}

Axis new_axis(const Nest& nest, const std::string& wanted, const Expr& extent) {
  return {make_variable(nest.fresh_axis_name(wanted), Variable::Kind::Axis), make_index(0),
          simplify(extent)};
}

}  // namespace texc::schedule
