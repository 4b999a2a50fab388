#include <algorithm>
#include <unordered_map>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/nests/loop_nest.h"
#include "lower/nests/passes.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

bool have_same_form(const Buffer& a, const Buffer& b) {
  const auto are_equal = [](const Expr& x, const Expr& y) {
    return x->variable_bits == y->variable_bits && provably_equal(x, y);
  };
  return a.dtype == b.dtype && std::ranges::equal(a.shape, b.shape, are_equal);
}

Expr first_element(const BufferPtr& buffer) {
  return make_load(buffer, std::vector<Expr>(buffer->shape.size(), make_index(0)));
}

/// Whether `writer` reads `input` only at the element that it is about to write, and writes that
/// once.
bool reads_only_own_element(const Plan& plan, NestId writer, const BufferPtr& input) {
  const Nest& nest = plan[writer];
  const auto is_own_element = [&](const Expr& load) {
    return buffer_of(load) != input || same(load->operands, nest.written_index());
  };
  return !nest.reads_stored() && !nest.is<Scatter>() &&
         std::ranges::all_of(plan.loads(writer), is_own_element) && !has_reduction_blocks(nest);
}

/// Whether the nest copies `input`, or a copy of it that a schedule has made.
bool copies(const Plan& plan, NestId id, const BufferPtr& input) {
  const Nest& nest = plan[id];
  if (!nest.is<Map>() || nest.values.size() > 1) return false;
  const Expr& value = nest.values.front();
  if (value->op != Op::Load || !same(value->operands, nest.axis_variables())) return false;
  const std::optional<NestId> producer = plan.producer(buffer_of(value));
  return producer ? copies(plan, *producer, input) : buffer_of(value) == input;
}

/// A nest that only evaluates the scatter's indices, for the sake of their checks.
Nest index_check(Plan& plan, const Nest& scatter) {
  Nest check;
  check.name = plan.claim_name(scatter.name + "_check");
  check.results = {plan.add_scratch(check.name + "_sum", Int64, {})};
  check.reduce_axes = scatter.all_axes();
  Expr checks = make_index(0);
  for (const Expr& e : collect(scatter.expressions(), Op::Bounded)) {
    if (position(scatter.written_index(), e) >= 0) checks = checks | e;
  }
  // A check within a value is reached by evaluating the value.
  for (const Expr& source : scatter.operands) {
    if (source->needs_guard) checks = checks | cast(source < 1, Int64);
  }
  check.where = scatter.where;
  check.set_reduction(instantiate(sum.definition(), {Int64}), {checks});
  check.values = check.accumulators;
  // An axis that no check uses need not be run through.
  const std::vector<Expr> used = check.expressions();
  for (Axis& axis : check.reduce_axes) {
    if (std::ranges::any_of(used, [&](const Expr& e) { return uses(e, axis); })) continue;
    axis = Axis(axis, axis.lo(), simplify(minimum(axis.hi(), axis.lo() + 1)));
  }
  check.reset_loops();
  return check;
}

/// Prepares a scatter for calls in which its initial tensor is its output, if its indices can be
/// checked ahead.
bool update_in_place(Plan& plan, NestId id, const BufferPtr& output, const BufferPtr& input) {
  Nest check = index_check(plan, plan[id]);
  for (const Expr& load : collect(check.expressions(), Op::Load)) {
    if (const auto producer = plan.producer(buffer_of(load)); producer && plan[*producer].level)
      return false;
  }
  check.condition = make(Op::SamePlace, Bool, {first_element(output), first_element(input)});
  plan[plan[id].fill().value()].condition = !check.condition;
  plan.add(std::move(check), id);
  return true;
}

std::vector<Alias> safe_aliases(Plan& plan, const Target& target) {
  std::unordered_map<NestId, std::size_t> rank;
  for (const NestId id : plan.order()) rank.emplace(id, rank.size());
  const auto ends_before = [&](NestId reader, NestId writer) {
    return rank.at(plan.root_of(reader)) < rank.at(writer);
  };

  std::vector<Alias> aliases;
  const Parameters& parameters = plan.parameters;
  for (std::size_t out = 0; out < parameters.outputs.size(); ++out) {
    const BufferPtr& output = parameters.outputs[out];
    const NestId last = plan.producer(output).value();
    const NestId first = plan[last].fill().value_or(last);
    for (std::size_t in = 0; in < parameters.inputs.size(); ++in) {
      const BufferPtr& input = parameters.inputs[in];
      const auto is_safe = [&](NestId reader) {
        if (!rank.contains(reader)) return true;  // A check that was added here.
        return reader == first ? reads_only_own_element(plan, first, input)
                               : ends_before(reader, first);
      };
      if (!have_same_form(*input, *output) || !std::ranges::all_of(plan.readers(input), is_safe))
        continue;

      const bool is_update = first != last && copies(plan, first, input);
      // NVRTC is told that buffers differ, so only a value's own store is sure to follow its load.
      const bool is_allowed =
          target.gpu ? plan[first].results.size() == 1 && (first == last || is_update)
                     : first == last || (is_update && update_in_place(plan, last, output, input));
      if (is_allowed) aliases.push_back({out, in});
    }
  }
  return aliases;
}

/// Has the output computed into scratch memory, from which a last nest copies it.
void compute_apart(Plan& plan, const BufferPtr& output, const Target& target) {
  const BufferPtr apart =
      plan.add_buffer(output->name + "_apart", output->dtype, output->shape, Buffer::Kind::Scratch);
  const auto replace = [&](std::vector<BufferPtr>& list) {
    std::ranges::replace(list, output, apart);
  };
  Rewriter reads([&](const Expr& e) {
    return e->op == Op::Load && buffer_of(e) == output ? make_load(apart, e->operands, e->value)
                                                       : e;
  });
  for (const NestId id : plan.order()) {
    Nest& nest = plan[id];
    replace(nest.results);
    if (auto* stage = std::get_if<Extern>(&nest.kind)) replace(stage->call.buffers);
    nest.transform(std::ref(reads));
    nest.condition = reads(nest.condition);
    plan.redefined(id);
  }

  Nest copy;
  copy.name = plan.claim_name(output->name + "_copy");
  copy.results = {output};
  copy.axes = axes_of(output->shape);
  copy.values = {make_load(apart, copy.axis_variables())};
  copy.reset_loops();
  const NestId id = plan.add(std::move(copy));
  if (output->shape.empty()) return;
  while (plan[id].loops.size() > 1) fuse(plan, plan.loop_at(id, 0), plan.loop_at(id, 1), {});
  constexpr std::int64_t threads_per_block = 256;
  const auto [outer, inner] =
      split(plan, plan.loop_at(id, 0),
            target.gpu ? threads_per_block
                       : cache_line / static_cast<std::int64_t>(size_of(output->dtype)),
            {}, {});
  if (!target.gpu) return vectorize(plan, inner);
  bind_loop(plan, outer, LoopKind::BlockX);
  bind_loop(plan, inner, LoopKind::ThreadX);
}

}  // namespace

std::vector<Alias> allow_aliases(Plan& plan, const Target& target) {
  if (plan.updates.empty()) return safe_aliases(plan, target);
  Plan trial = plan;
  const std::vector<Alias> safe = safe_aliases(trial, target);
  for (const Alias& update : plan.updates) {
    if (std::ranges::count(safe, update) == 0)
      compute_apart(plan, plan.parameters.outputs[update.output], target);
  }
  return safe_aliases(plan, target);
}

}  // namespace texc::lowering
