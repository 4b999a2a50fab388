#include "schedule/primitives/new_nests.h"

#include <algorithm>
#include <unordered_set>

#include "base/unique_names.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/cost.h"
#include "schedule/guarded.h"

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

Expr with_safe_reads(const Plan& plan, const std::vector<Axis>& axes, const Expr& value) {
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : axes) scope.assume_range(axis, axis.lo(), axis.hi());
  return rewrite(value, [&](const Expr& e) {
    if (e->op != Op::Load || e->needs_guard) return e;
    const std::vector<Axis> whole = ranges_of(plan, buffer_of(e));
    std::vector<Expr> in_range;
    for (std::size_t d = 0; d < whole.size(); ++d)
      in_range.insert(in_range.end(),
                      {whole[d].lo() <= e->operands[d], e->operands[d] < whole[d].hi()});
    const Expr is_inside = simplifier(conjunction(in_range));
    return is_const(is_inside, 1) ? e : zero_unless(is_inside, e);
  });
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

std::vector<Axis> ranges_of(const Plan& plan, const BufferPtr& buffer) {
  const std::optional<NestId> producer = plan.producer(buffer);
  return producer && !plan[*producer].is_pinned ? plan[*producer].axes : axes_of(buffer->shape);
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
  std::vector<Expr> loads;
  for (const BufferPtr& result : plan[id].results)
    loads.push_back(make_load(result, {axes.begin(), axes.end()}));
  return loads;
}

std::vector<Expr> largest_parts(const std::vector<Expr>& expressions,
                                const std::function<bool(const Expr&)>& suits) {
  std::vector<Expr> parts;
  ExprSet seen;
  const std::function<void(const Expr&, bool)> search = [&](const Expr& e, bool is_term) {
    if (e->op == Op::Load || (e->is_index && !e->reads_memory) || !seen.insert(e).second) return;
    // A product stays beside the other terms of its sum, so that equal ones still cancel.
    const bool may_move = !e->is_index && !e->needs_guard && e.dtype() != Bool &&
                          !(is_term && e->op == Op::Mul) && suits(e);
    if (!may_move) {
      for (const Expr& operand : e->operands) search(operand, e->op == Op::Add || e->op == Op::Sub);
    } else if (instruction_count({e}) > std::ssize(collect({e}, Op::Load))) {
      parts.push_back(e);
    }
  };
  for (const Expr& e : expressions) search(e, false);
  return parts;
}

PartReplacer::PartReplacer(const std::vector<Expr>& parts, const std::vector<Expr>& loads)
    : done_(ir::bind(parts, loads)) {}

Expr PartReplacer::operator()(const Expr& e) {
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  Expr result = map_operands(e, *this);
  return done_[e] = std::move(result);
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

void take_totals_from(Plan& plan, NestId id, const std::vector<Expr>& totals) {
  Nest& nest = plan[id];
  nest.values = Substituter(ir::bind(nest.accumulators, totals))(nest.values);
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
