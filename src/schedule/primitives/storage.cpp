// The primitives that decide where a stage is computed and how it is stored.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"
#include "schedule/quantised/factors.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Axes over the buffer's elements, named after the reader's where an index is just an axis.
std::vector<Axis> axes_for_copy(const Plan& plan, const Expr& load) {
  const BufferPtr buffer = buffer_of(load);
  const std::optional<NestId> producer = plan.producer(buffer);
  UniqueNames names;
  std::vector<Axis> axes = axes_of(buffer->shape);
  for (std::size_t d = 0; d < axes.size(); ++d) {
    const Axis& range = producer && !plan[*producer].is_pinned ? plan[*producer].axes[d] : axes[d];
    const Expr& index = load->operands[d];
    const bool is_axis = index->op == Op::Var && index->variable().kind == Variable::Kind::Axis;
    const std::string name = names.claim(name_of(is_axis ? index : range));
    axes[d] = Axis(make_variable(name, Variable::Kind::Axis), range.lo(), range.hi());
  }
  return axes;
}

std::string pinned_kind(const Nest& nest) {
  if (nest.is<Recurrence>()) return "the loop of a recurrence";
  return nest.is<Scan>() ? "a scan in parts" : "a scatter or an extern stage";
}

Expr without_single_steps(const Nest& nest, const Expr& index) {
  Substitution starts;
  for (const Axis& axis : nest.reduce_axes) {
    if (is_const(axis.lo(), 0) && is_const(axis.hi(), 1)) starts[axis] = axis.lo();
  }
  return simplify(substitute(index, std::move(starts)));
}

/// The reader's axis that `index` is, if only sizes decide its range.
std::optional<Axis> fixed_axis_of(const Nest& reader, const Expr& index) {
  for (const Axis& axis : reader.all_axes()) {
    if (axis.same_as(index) && has_fixed_range(axis)) return axis;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Axis> sampling_axis(const Nest& reader, const Expr& load, std::size_t d) {
  const Linear index = Linear::of(without_single_steps(reader, load->operands[d]));
  if (load->needs_guard || index.terms.size() != 1 || index.terms[0].coefficient < 2)
    return std::nullopt;
  const int which = position(reader.axis_variables(), index.terms[0].atom);
  if (which < 0 || !is_const(reader.axes[which].lo(), 0)) return std::nullopt;
  // The copy reads where the reader would, so its bounds must not rest on the reader's other axes.
  const Axis& axis = reader.axes[which];
  Simplifier simplifier;
  const Simplifier::Scope scope(simplifier, axis, axis.lo(), axis.hi());
  const Expr at = index.expr();
  return simplifier.proves(at >= 0 && at < buffer_of(load)->shape[d]) ? std::optional(axis)
                                                                      : std::nullopt;
}

std::string obstacle_to_layout(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (nest.is_pinned) return "it is " + pinned_kind(nest);
  if (nest.is<Order>()) return "it is sorted";
  for (const BufferPtr& own : nest.results) {
    const BufferPtr result = kept_result(plan, own);
    if (result->kind == Buffer::Kind::Argument) return "it is an output";
    for (const BufferPtr& buffer : {own, result}) {
      for (const NestId reader : plan.readers(buffer)) {
        if (plan[reader].is<Extern>() || plan[reader].is<Order>())
          return plan[reader].name + " needs its rows as they are";
      }
    }
  }
  return "";
}

void require_private(const Plan& plan, NestId id, const std::string& what) {
  const Nest& nest = plan[id];
  if (nest.is_pinned) fail("{}: it is {}", what, pinned_kind(nest));
  if (const std::optional<NestId> keeper = keeper_of(plan, id))
    fail("{}: the recurrence {} keeps its steps", what, plan[*keeper].name);
  if (nest.is_output()) {
    throw Error(what + ": it is an output",
                fmt::format("cache_write {} makes a stage that can be", nest.name));
  }
  for (const NestId reader : plan.readers(id)) {
    if (plan[reader].is<Extern>())
      fail("{}: the extern stage {} needs it whole", what, plan[reader].name);
  }
}

std::string new_stage_name(const Plan& plan, const NewName& given, const std::string& fallback) {
  if (given.text.empty()) return fallback;
  if (plan.has_name(given.text))
    fail("cannot call the new stage {}: that name is taken", given.text);
  return given.text;
}

void compute_at(Plan& plan, NestId id, const LoopId& loop) {
  require_private(plan, id,
                  fmt::format("cannot compute {} at {}", plan[id].name, plan.name_of(loop)));
  // Whether the loop encloses all readers depends on later directives too, so lowering checks it.
  plan[id].level = LoopLevel{loop, SourceScope::current()};
}

NestId cache_read(Plan& plan, const BufferPtr& source, const Reads& reads, const NewName& name) {
  const NestId reader = reads.nest;
  const Expr& along = reads.along;
  const auto reads_source = [&](const Expr& e) {
    return e->op == Op::Load && buffer_of(e) == source && (!along.defined() || uses(e, along));
  };
  const auto first = std::ranges::find_if(plan.loads(reader), reads_source);
  if (plan[reader].is<Order>())
    fail("cannot cache {} for {}, which sorts it", source->name, plan[reader].name);
  if (first == plan.loads(reader).end() || plan[reader].writes(source)) {
    const std::string who = plan[reader].name + (along.defined() ? "." + name_of(along) : "");
    std::vector<std::string> names;
    for (const NestId id : plan.readers(source)) names.push_back(plan[id].name);
    throw Error(fmt::format("cannot cache {} for {}, which does not read it", source->name, who),
                names.empty() ? "" : "it is read by " + listed(names, "and"));
  }

  Nest copy;
  copy.location = SourceScope::current();
  copy.axes = axes_for_copy(plan, *first);
  std::vector<Expr> from = copy.axis_variables();
  std::vector<Expr> only_indices = (*first)->operands;
  const bool is_only_read = std::ranges::count_if(plan.loads(reader), reads_source) == 1;
  for (std::size_t d = 0; is_only_read && d < from.size(); ++d) {
    // Of a dimension that is read at every so many elements, only those are copied.
    const std::optional<Axis> sampler = sampling_axis(plan[reader], *first, d);
    if (!sampler || !is_const(copy.axes[d].lo(), 0)) continue;
    const Axis kept = copy.axes[d] = Axis(copy.axes[d], sampler->lo(), sampler->hi());
    from[d] = substitute(without_single_steps(plan[reader], only_indices[d]), {{*sampler, kept}});
    only_indices[d] = *sampler;
  }
  // Of one that is read only so far, as a cache of keys is, so much is copied. A constant's copy
  // stays whole, so that it needs no size.
  const bool is_constant = reads_only_constants(plan, make_load(source, from));
  for (std::size_t d = 0; is_only_read && !is_constant && d < from.size(); ++d) {
    const std::optional<Axis> axis = fixed_axis_of(plan[reader], (*first)->operands[d]);
    Axis& own = copy.axes[d];
    if (axis && is_const(own.lo(), 0) && is_size_formula(own.hi()) &&
        !provably_equal(axis->hi(), own.hi()))
      own = Axis(own, own.lo(), simplify(maximum(minimum(own.hi(), axis->hi()), 0)));
  }
  const BufferPtr cache = plan.add_scratch(new_stage_name(plan, name, source->name + "_cache"),
                                           source->dtype, copy.axes);
  copy.name = cache->name;
  copy.results = {cache};
  copy.values = {make_load(source, from)};
  copy.reset_loops();
  const NestId id = plan.add(std::move(copy), reader);

  plan[reader].transform(Rewriter([&](const Expr& e) {
    return reads_source(e)
               ? make_load(cache, is_only_read && !e->needs_guard ? only_indices : e->operands,
                           e->value)
               : e;
  }));
  plan.redefined(reader);
  return id;
}

void read_copy(Plan& plan, NestId copy, NestId reader) {
  const Nest& nest = plan[copy];
  const std::string what = fmt::format("cannot make {} read {}", plan[reader].name, nest.name);
  const Expr value = nest.is<Map>() && nest.values.size() == 1 ? nest.values.front() : Expr(0);
  if (value->op != Op::Load || !same(value->operands, nest.axis_variables()) || nest.is_pinned ||
      !std::ranges::equal(buffer_of(value)->shape, nest.results.front()->shape, provably_equal))
    fail("{}: that is not a whole copy, as cache_read makes", what);
  const BufferPtr source = buffer_of(value);
  if (reader == copy || std::ranges::count(plan.readers(source), reader) == 0 ||
      plan[reader].reads_stored() || plan[reader].is_in_step || nest.is_in_step ||
      plan[reader].phase != nest.phase)
    fail("{}: it does not read the elements of {} at the same time", what, source->name);
  plan[reader].transform(Rewriter([&](const Expr& e) {
    const bool reads_it = e->op == Op::Load && buffer_of(e) == source;
    return reads_it ? make_load(nest.results.front(), e->operands, e->value) : e;
  }));
  plan.redefined(reader);
  plan.restore_order();
}

NestId cache_write(Plan& plan, NestId id, const NewName& name) {
  Nest& nest = plan[id];
  const std::string what = "cannot cache the writes of " + nest.name;
  if (nest.is_pinned || nest.is<Scan>())
    fail("{}: it is a scatter, a scan or an extern stage", what);
  if (nest.is<Order>()) fail("{}: it is sorted", what);
  if (keeper_of(plan, id)) return copy_out_of_recurrence(plan, id, name);
  for (const Axis& axis : nest.reduce_axes) {
    const std::optional<std::size_t> position = nest.loop_of(axis);
    if (position && nest.loops[*position].kind == LoopKind::Serial) continue;
    throw Error(fmt::format("{}: its reduce axis {} is already scheduled", what, name_of(axis)),
                "put cache_write first, and schedule that axis in the new stage");
  }

  // The new stage takes the reduction, and leaves any epilogue here.
  Nest local = nest;
  local.level.reset();
  local.storage = {};
  local.reset_loops();
  if (nest.reduces()) local.values = nest.accumulators;
  local.results.clear();
  const std::string wanted = new_stage_name(plan, name, nest.name + "_local");
  std::vector<Expr> loads;
  for (const Expr& value : local.values) {
    local.results.push_back(plan.add_scratch(wanted, value.dtype(), nest.axes));
    loads.push_back(make_load(local.results.back(), nest.axis_variables()));
  }
  local.name = local.results.front()->name;

  nest.values =
      nest.reduces() ? Substituter(ir::bind(nest.accumulators, loads))(nest.values) : loads;
  nest.clear_reduction();
  std::erase_if(nest.loops, [](const Loop& loop) { return loop.role == Role::Reduce; });
  const NestId made = plan.add(std::move(local), id);
  plan.redefined(id);
  return made;
}

void set_layout(Plan& plan, const Layout& layout) {
  Nest& nest = plan[layout.nest];
  const std::string what = "cannot change the layout of " + nest.name;
  if (!keeper_of(plan, layout.nest)) require_private(plan, layout.nest, what);
  if (const std::string obstacle = obstacle_to_layout(plan, layout.nest); !obstacle.empty())
    fail("{}: {}", what, obstacle);
  for (std::size_t axis = 0; axis < nest.axes.size(); ++axis) {
    std::vector<StorageDimension> parts = layout.dimensions;
    std::erase_if(parts, [&](const StorageDimension& d) { return d.axis != axis; });
    const auto is_whole = [](const StorageDimension& d) {
      return d.part == StorageDimension::Part::Whole;
    };
    if (parts.size() == 1 && is_whole(parts[0])) continue;
    if (parts.size() == 2 && std::ranges::none_of(parts, is_whole) &&
        parts[0].part != parts[1].part && parts[0].block == parts[1].block) {
      continue;
    }
    fail("the layout of {0} must name {1} once, or as {1}/n and {1}%n with the same n", nest.name,
         name_of(nest.axes[axis]));
  }
  nest.storage.layout = layout.dimensions;
}

void pad_rows(Plan& plan, NestId id, std::int64_t elements) {
  require_private(plan, id, "cannot pad " + plan[id].name);
  if (plan[id].axes.empty()) fail("cannot pad {}: it has no rows", plan[id].name);
  plan[id].storage.row_padding = elements;
}

namespace {

const Definition<compute_at> compute_at_directive({
    .name = "compute_at",
    .parameters = {"stage", "loop"},
    .example = "compute_at P C.i",
    .summary = "Computes, in each step of `loop`, just the part of `stage` which that step reads.",
});
const Definition<cache_read> cache_read_directive({
    .name = "cache_read",
    .parameters = {"tensor", "reader"},
    .new_names = {"name"},
    .example = "cache_read B C [as B_packed]",
    .summary = "Makes `reader` read `tensor` from a copy, a new stage called `tensor_cache`.",
});
const Definition<read_copy> read_copy_directive({
    .name = "read_copy",
    .parameters = {"copy", "reader"},
    .example = "read_copy X_cache T",
    .summary = "Makes `reader` too read from a copy that `cache_read` has made for another stage.",
});
const Definition<cache_write> cache_write_directive({
    .name = "cache_write",
    .parameters = {"stage"},
    .new_names = {"name"},
    .example = "cache_write C [as C_tile]",
    .summary = "Moves the stage's work to a new stage, `stage_local`, from which it then copies.",
});
const Definition<set_layout> layout_directive({
    .name = "layout",
    .parameters = {"stage", "dimensions"},
    .example = "layout B_packed j/16 k j%16",
    .summary =
        "Stores a stage with its dimensions in this order, such as [\"j/16\", \"k\", \"j%16\"].",
});
const Definition<pad_rows> pad_directive({
    .name = "pad",
    .parameters = {"stage", "elements"},
    .example = "pad A_tile 4",
    .summary = "Leaves `elements` unused after each row of a stage.",
});

}  // namespace

}  // namespace texc::schedule
