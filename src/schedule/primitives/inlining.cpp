// A stage that is inlined is never stored. Each reader gets its expression:
//
//     P[i] = X[i] * 2
//     Y[i] = P[i] + P[i + 1]        ->        Y[i] = X[i] * 2 + X[i + 1] * 2
//
// A reduction can go only into one map that reads each element once, which becomes its epilogue.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/guarded.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Twice what one stage may have; walks over expressions recurse.
constexpr int max_inlined_depth = 8000;

std::vector<Expr> loads_of(const Plan& plan, const Nest& producer, NestId reader) {
  std::vector<Expr> loads = plan.loads(reader);
  std::erase_if(loads, [&](const Expr& load) { return !producer.writes(buffer_of(load)); });
  return loads;
}

/// Whether `reader` reads each element of `producer` once, at its own axes in some order.
bool reads_each_once(const Plan& plan, const Nest& producer, NestId id) {
  const Nest& reader = plan[id];
  const std::vector<Expr> loads = loads_of(plan, producer, id);
  const std::vector<Expr>& indices = loads.front()->operands;
  const auto is_same_place = [&](const Expr& load) {
    return same(load->operands, indices) && !load->needs_guard;
  };
  const auto is_an_index = [&](const Axis& axis) {
    return position(indices, axis) >= 0 || is_const(axis.hi(), 1);
  };
  return std::ranges::all_of(loads, is_same_place) &&
         std::ranges::all_of(reader.axes, is_an_index) &&
         std::ranges::none_of(indices, [](const Expr& index) { return index->reads_memory; });
}

/// Whether evaluating `value` is sure to load at exactly `axis`.
bool always_loads_at(const Expr& value, const Expr& axis) {
  ExprSet sure;
  visit({value}, [&](const Expr& e) {
    const auto is_sure = [&](const Expr& operand) { return sure.contains(operand); };
    if (e->op == Op::Load ? position(e->operands, axis) >= 0
                          : !is_choice(e) && std::ranges::any_of(e->operands, is_sure))
      sure.insert(e);
  });
  return sure.contains(value);
}

Expr value_at(const Nest& producer, const Expr& value, const Expr& load) {
  const std::vector<Expr>& indices = load->operands;
  Expr result = substitute(load->needs_guard ? under_guard(value) : value,
                           ir::bind(producer.axis_variables(), indices));
  // A checked index is still checked if the value has no use for it.
  for (std::size_t d = 0; d < indices.size(); ++d) {
    if (!indices[d]->needs_guard || always_loads_at(value, producer.axes[d])) continue;
    result =
        select(make(Op::Opaque, Int64, {indices[d]}) >= 0, result, make_const(result->type, 0));
  }
  return result;
}

/// The reader takes over the producer's reduction, and its own expression becomes the epilogue.
void take_over_reduction(const Nest& producer, const std::vector<Expr>& indices, Nest& reader) {
  Substitution renamed = ir::bind(producer.axis_variables(), indices);
  for (const Axis& axis : producer.reduce_axes) {
    const Expr variable =
        make_variable(reader.fresh_axis_name(name_of(axis)), Variable::Kind::Axis);
    reader.reduce_axes.emplace_back(variable, substitute(axis.lo(), renamed),
                                    substitute(axis.hi(), renamed));
    reader.loops.push_back({variable, Role::Reduce});
    renamed[axis] = variable;
  }
  Substituter rename(renamed);
  reader.kind = Reduce{};
  reader.combiner = producer.combiner;
  reader.operands = rename(producer.operands);
  reader.where = rename(producer.where);
  reader.accumulators = producer.accumulators;
}

}  // namespace

std::string obstacle_to_inlining(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (nest.is_output()) return "it is an output";
  if (nest.is<Scan>()) return "it is a scan";
  if (nest.is<Order>()) return "it is sorted";
  if (nest.is<Recurrence>()) return "it is the loop of a recurrence";
  if (nest.is_pinned) return "it is a scatter or an extern stage";
  const std::vector<NestId> readers = plan.readers(id);
  for (const NestId reader : readers) {
    if (plan[reader].is<Extern>())
      return "the extern stage " + plan[reader].name + " needs it whole";
    if (plan[reader].reads_stored()) return plan[reader].name + " needs it stored";
  }
  if (!nest.reduces()) return "";

  if (readers.size() != 1) return "it is a reduction with several readers";
  const Nest& reader = plan[readers.front()];
  if (!reader.is<Map>() || reader.is_pinned) {
    return fmt::format("it is a reduction, and so is its reader {}", reader.name);
  }
  if (!reads_each_once(plan, nest, readers.front())) {
    return fmt::format("it is a reduction, and {} does not read each element once", reader.name);
  }
  return "";
}

void compute_inline(Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (const std::string obstacle = obstacle_to_inlining(plan, id); !obstacle.empty()) {
    throw Error(
        fmt::format("cannot inline {}: {}", nest.name, obstacle),
        nest.reduces() && !nest.is_output() ? "compute_at puts it into a reader's loop" : "");
  }

  const std::vector<NestId> readers = plan.readers(id);
  if (readers.empty()) return plan.remove(id);
  std::vector<Expr> values = nest.values;
  // A stage has one value for all its readers, so no sum may fuse with its last multiply. A lone
  // reader that is a plain sum of it has nobody to disagree with.
  const Nest& first = plan[readers.front()];
  const bool is_just_summed = readers.size() == 1 &&
                              loads_of(plan, nest, readers.front()).size() == 1 &&
                              first.operands.size() == 1 && first.operands[0]->op == Op::Load &&
                              nest.writes(buffer_of(first.operands[0]));
  for (Expr& value : values) {
    const bool may_fuse =
        is_float(value.dtype()) && (value->op == Op::Mul || value->op == Op::Cast);
    // Integers that were data stay data: the reader's arithmetic on them may wrap.
    if ((may_fuse && !is_just_summed) || value->is_index)
      value = make(Op::Opaque, value->type, {value});
  }

  for (const NestId reader : readers) {
    const std::vector<Expr> indices = loads_of(plan, nest, reader).front()->operands;
    Rewriter replace([&](const Expr& e) {
      const std::optional<std::size_t> which = nest.result_read_by(e);
      return which ? value_at(nest, values[*which], e) : e;
    });
    plan[reader].transform([&](const Expr& e) {
      Expr result = replace(e);
      if (result->depth <= max_inlined_depth) return result;
      fail("cannot inline {}: {} would nest more than {} deep", nest.name, plan[reader].name,
           max_inlined_depth);
    });
    if (nest.reduces()) take_over_reduction(nest, indices, plan[reader]);
    plan.redefined(reader);
  }
  plan.remove(id);
}

namespace {

const Definition<compute_inline> compute_inline_directive({
    .name = "compute_inline",
    .parameters = {"stage"},
    .example = "compute_inline P",
    .summary = "Puts the stage's expression wherever it is read.",
});

}  // namespace

}  // namespace texc::schedule
