// The primitives that decide where a stage is computed and how it is stored.

#include <algorithm>
#include <charconv>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/primitives/primitives.h"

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
    const Axis& range = producer && !plan[*producer].pinned ? plan[*producer].axes[d] : axes[d];
    const Expr& index = load->operands[d];
    const bool is_axis = index->op == Op::Var && index->variable().kind == Variable::Kind::Axis;
    const std::string name = names.claim(name_of(is_axis ? index : range));
    axes[d] = Axis(make_variable(name, Variable::Kind::Axis), range.lo(), range.hi());
  }
  return axes;
}

Expr axis_named(const Nest& nest, const std::vector<Axis>& axes, const std::string& name) {
  std::vector<std::string> names;
  for (const Axis& axis : axes) {
    if (name_of(axis) == name) return axis;
    names.push_back(name_of(axis));
  }
  throw Error(fmt::format("{} has no {}axis called {}", nest.name,
                          axes.size() == nest.axes.size() ? "output " : "", name),
              names.empty() ? "" : "its axes are " + listed(names, "and"));
}

StorageDimension parse_dimension(const Nest& nest, const std::string& word) {
  const std::size_t sign = word.find_first_of("/%");
  const Expr axis = axis_named(nest, nest.axes, word.substr(0, sign));
  StorageDimension dimension{static_cast<std::size_t>(position(nest.axis_variables(), axis))};
  if (sign == std::string::npos) return dimension;
  dimension.part =
      word[sign] == '/' ? StorageDimension::Part::Quotient : StorageDimension::Part::Remainder;
  const char* end = word.data() + word.size();
  int block = 0;
  if (std::from_chars(word.data() + sign + 1, end, block).ptr != end || block <= 0) {
    fail("{} needs a positive number after {}", word, word[sign]);
  }
  dimension.block = block;
  return dimension;
}

Expr without_single_steps(const Nest& nest, const Expr& index) {
  Substitution starts;
  for (const Axis& axis : nest.reduce_axes) {
    if (is_const(axis.lo(), 0) && is_const(axis.hi(), 1)) starts[axis] = axis.lo();
  }
  return simplify(substitute(index, std::move(starts)));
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

void require_private(const Plan& plan, NestId id, const std::string& what) {
  const Nest& nest = plan[id];
  if (nest.pinned) fail("{}: it is a scatter or an extern stage", what);
  if (nest.is_output()) {
    throw Error(what + ": it is an output",
                fmt::format("cache_write {} makes a stage that can be", nest.name));
  }
  for (const NestId reader : plan.readers(id)) {
    if (plan[reader].host_call)
      fail("{}: the extern stage {} needs it whole", what, plan[reader].name);
  }
}

void compute_at(const Directive& directive, Plan& plan) {
  const NestId id = plan.nest_named(directive.arguments[0]);
  const LoopRef at = find_loop(plan, directive.arguments[1]);
  require_private(plan, id,
                  fmt::format("cannot compute {} at {}", plan[id].name, directive.arguments[1]));
  // Whether the loop encloses all readers depends on later directives too, so lowering checks it.
  plan[id].site = Site{at.nest, plan[at.nest].loops[at.position].axis, directive.location};
}

void cache_read(const Directive& directive, Plan& plan) {
  const BufferPtr source = plan.buffer_named(directive.arguments[0]);
  const std::string& who = directive.arguments[1];
  const NestId reader = plan.nest_named(who.substr(0, who.find('.')));
  std::vector<Axis> axes = plan[reader].axes;
  axes.insert(axes.end(), plan[reader].reduce_axes.begin(), plan[reader].reduce_axes.end());
  const Expr along = who.find('.') == std::string::npos
                         ? Expr()
                         : axis_named(plan[reader], axes, who.substr(who.find('.') + 1));
  const auto reads_source = [&](const Expr& e) {
    return e->op == Op::Load && buffer_of(e) == source && (!along.defined() || uses(e, along));
  };
  const auto first = std::ranges::find_if(plan.loads(reader), reads_source);
  if (first == plan.loads(reader).end() || plan[reader].writes(source)) {
    std::vector<std::string> names;
    for (const NestId id : plan.readers(source)) names.push_back(plan[id].name);
    throw Error(fmt::format("cannot cache {} for {}, which does not read it", source->name, who),
                names.empty() ? "" : "it is read by " + listed(names, "and"));
  }

  Nest copy;
  copy.location = directive.location;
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
  const BufferPtr cache = plan.add_scratch(new_stage_name(directive, plan, source->name + "_cache"),
                                           source->dtype, copy.axes);
  copy.name = cache->name;
  copy.results = {cache};
  copy.values = {make_load(source, from)};
  copy.reset_loops();
  plan.add(std::move(copy), reader);

  plan[reader].transform(Rewriter([&](const Expr& e) {
    return reads_source(e)
               ? make_load(cache, is_only_read && !e->needs_guard ? only_indices : e->operands,
                           e->value)
               : e;
  }));
  plan.redefined(reader);
}

void cache_write(const Directive& directive, Plan& plan) {
  const NestId id = plan.nest_named(directive.arguments[0]);
  Nest& nest = plan[id];
  const std::string what = "cannot cache the writes of " + nest.name;
  if (nest.pinned || nest.scan_axis) fail("{}: it is a scatter, a scan or an extern stage", what);
  for (const Axis& axis : nest.reduce_axes) {
    const std::optional<std::size_t> position = nest.loop_of(axis);
    if (position && nest.loops[*position].kind == LoopKind::Serial) continue;
    throw Error(fmt::format("{}: its reduce axis {} is already scheduled", what, name_of(axis)),
                "put cache_write first, and schedule that axis in the new stage");
  }

  // The new stage takes the reduction, and leaves any epilogue here.
  Nest local = nest;
  local.site.reset();
  local.reset_storage();
  local.reset_loops();
  if (nest.reduces()) local.values = nest.totals;
  local.results.clear();
  const std::string name = new_stage_name(directive, plan, nest.name + "_local");
  std::vector<Expr> loads;
  for (const Expr& value : local.values) {
    local.results.push_back(plan.add_scratch(name, value.dtype(), nest.axes));
    loads.push_back(make_load(local.results.back(), nest.axis_variables()));
  }
  local.name = local.results.front()->name;

  nest.values = nest.reduces() ? Substituter(ir::bind(nest.totals, loads))(nest.values) : loads;
  nest.clear_reduction();
  std::erase_if(nest.loops, [](const Loop& loop) { return loop.role == Role::Reduce; });
  plan.add(std::move(local), id);
  plan.redefined(id);
}

void layout(const Directive& directive, Plan& plan) {
  const NestId id = plan.nest_named(directive.arguments[0]);
  Nest& nest = plan[id];
  require_private(plan, id, "cannot change the layout of " + nest.name);
  std::vector<StorageDimension> dimensions;
  for (std::size_t i = 1; i < directive.arguments.size(); ++i) {
    dimensions.push_back(parse_dimension(nest, directive.arguments[i]));
  }
  for (std::size_t axis = 0; axis < nest.axes.size(); ++axis) {
    std::vector<StorageDimension> parts = dimensions;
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
  nest.layout = std::move(dimensions);
}

void pad(const Directive& directive, Plan& plan) {
  const NestId id = plan.nest_named(directive.arguments[0]);
  require_private(plan, id, "cannot pad " + plan[id].name);
  if (plan[id].axes.empty()) fail("cannot pad {}: it has no rows", plan[id].name);
  plan[id].row_padding = std::stoll(directive.arguments[1]);
}

}  // namespace texc::schedule
