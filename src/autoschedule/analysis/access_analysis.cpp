#include "autoschedule/analysis/access_analysis.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/mask_conditions.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "schedule/axis_ranges.h"
#include "schedule/borders.h"
#include "schedule/cost.h"
#include "schedule/multiply_add.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t max_near_stride = 4;

/// An access's offset in its buffer. A blocked axis counts as if its blocks did not exist.
Expr offset_of(const Plan& plan, const Expr& load, Simplifier& simplifier) {
  const BufferPtr buffer = buffer_of(load);
  const std::optional<NestId> producer = plan.writer(buffer);
  std::vector<std::size_t> order;
  if (producer) {
    for (const StorageDimension& stored : plan[*producer].storage.layout) {
      if (stored.part != StorageDimension::Part::Quotient) order.push_back(stored.axis);
    }
  }
  Expr offset = make_index(0);
  for (std::size_t i = 0; i < load->operands.size(); ++i) {
    const std::size_t d = order.empty() ? i : order[i];
    offset = offset * buffer->shape[d] + load->operands[d];
  }
  return simplifier(offset);
}

/// Whether running `outer` and `inner` as one loop leaves `offset` linear in it.
bool runs_as_one(const Expr& offset, const Expr& outer, const Dimension& inner) {
  const Expr fused = make_variable("fused", Variable::Kind::Axis);
  const std::vector<Expr> operands{fused, inner.exact_extent};
  const Expr joined =
      substitute(offset, {{outer, make(Op::FloorDiv, Int64, operands, Mark::Natural)},
                          {inner.axis, make(Op::Mod, Int64, operands, Mark::Natural)}});
  return stride_of(simplify(joined), fused).has_value();
}

bool comes_before(const Axis& first, const Axis& second, const std::vector<Axis>& axes) {
  const std::vector<Expr> all(axes.begin(), axes.end());
  return position(all, first) >= 0 && position(all, first) < position(all, second);
}

/// The extent of a reduce axis over all steps of the nest, unless its range comes from data.
Expr widest_extent(const Nest& nest, const Axis& axis) {
  if (is_from_data(axis) || nest.is_open()) return {};
  const std::vector<Axis> all = nest.all_axes();
  Simplifier simplifier;
  const Interval range = interval_of(axis, all, simplifier);
  return range.bounded() ? range.highest - range.lowest + 1 : Expr();
}

std::vector<Dimension> dimensions_of(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  const Nest& nest = builder.plan()[remaining.nest];
  std::vector<Dimension> dimensions;
  const auto add = [&](const Axis& axis, const LoopId& loop, Role role, std::int64_t block) {
    const Expr extent = block > 0 ? make_index(block) : simplify(axis.hi() - axis.lo());
    // A tile of a pure axis can run over the hull of a range that uses it, if that is known.
    const auto is_set_by_it = [&](const Axis& other) {
      // A range is read from data only where the reduce axes before it have a step.
      if (is_from_data(other) && comes_before(axis, other, nest.reduce_axes)) return true;
      return (uses(other.lo(), axis) || uses(other.hi(), axis)) &&
             (role != Role::Pure || !widest_extent(nest, other).defined());
    };
    const Expr widest = role == Role::Pure ? Expr() : widest_extent(nest, axis);
    dimensions.push_back({{loop},
                          axis,
                          role,
                          extent,
                          builder.estimate(widest.defined() ? widest : extent),
                          builder.estimate(widest.defined() ? widest : extent, Guess::Modest),
                          block == 1 || range_of(axis) == Range::Constant,
                          block == 0,
                          std::ranges::any_of(nest.reduce_axes, is_set_by_it)});
  };
  for (std::size_t d = 0; d < nest.axes.size(); ++d) {
    const auto& [loop, block] = remaining.axes[d];
    if (loop) add(nest.axes[d], *loop, nest.scan_axis() == d ? Role::Ordered : Role::Pure, block);
  }
  for (const Axis& axis : nest.reduce_axes) {
    add(axis, {remaining.nest, axis}, nest.reduces() ? Role::Reduce : Role::Ordered, 0);
  }
  const auto place = [&](const Dimension& dimension) {
    return builder.plan().position_of(dimension.loops.front());
  };
  const auto reduces = dimensions.end() - std::ssize(nest.reduce_axes);
  std::ranges::stable_sort(dimensions.begin(), reduces, {}, place);
  std::ranges::stable_sort(reduces, dimensions.end(), {}, place);
  return dimensions;
}

/// Whether `e` uses `axis` other than to index a load; or, with `may_compare`, to test an index.
bool uses_as_value(const Expr& e, const Expr& axis, bool may_compare) {
  const auto without_indices = [&](const Expr& x) {
    const bool compares = (x->op == Op::Lt || x->op == Op::Le) && x->operands[0]->is_index &&
                          free_variables(x).size() == 1;
    return x->op == Op::Load || (may_compare && compares) ? make_const(x->type, 0) : x;
  };
  return uses(rewrite(e, without_indices), axis);
}

/// An offset away from the borders at which `axis` is clamped.
Expr without_clamps(const Expr& offset, const Expr& axis) {
  return rewrite(offset, [&](const Expr& e) {
    if ((e->op != Op::Min && e->op != Op::Max) ||
        uses(e->operands[0], axis) == uses(e->operands[1], axis))
      return e;
    return e->operands[uses(e->operands[0], axis) ? 0 : 1];
  });
}

/// Makes one dimension of each two neighbours that all `offsets` run through as one. With
/// `weights`, just the pure dimensions that none of those offsets uses are merged, and only the
/// first of `offsets`, which is the write's, must stay linear.
void merge_dimensions(const Nest& nest, const std::vector<Expr>& offsets,
                      const std::optional<std::vector<Expr>>& weights, bool is_for_gpu,
                      std::vector<Dimension>& dimensions) {
  const auto is_plain = [&](const Dimension& dimension, bool may_have_borders) {
    const auto in_value = [&](const Expr& e) {
      return uses_as_value(e, dimension.axis, may_have_borders);
    };
    return dimension.is_whole && !dimension.sets_a_range && dimension.role != Role::Ordered &&
           !dimension.exact_extent->reads_memory &&
           free_variables(dimension.exact_extent).empty() &&
           std::ranges::none_of(nest.expressions(), in_value);
  };
  const std::vector<Dimension> original = dimensions;
  for (std::size_t d = original.size(); d-- > 1;) {
    const Dimension& outer = original[d - 1];
    const Dimension& inner = original[d];
    // The channels of a pixel cannot fill a vector, so they run on into the next pixel, even if
    // that is padded or clamped. Tiles at the borders then go lane by lane.
    const bool are_channels = !is_for_gpu && inner.role == Role::Pure && inner.is_fixed &&
                              inner.extent <= max_near_stride;
    const auto is_linear = [&](const Expr& offset) {
      return runs_as_one(are_channels ? without_clamps(offset, outer.axis) : offset, outer.axis,
                         inner);
    };
    const auto is_single = [](const Dimension& dimension) {
      return is_const(dimension.exact_extent, 1);
    };
    if (outer.role != inner.role || is_single(outer) || is_single(inner) ||
        !is_plain(outer, are_channels) || !is_plain(inner, false)) {
      continue;
    }
    const auto moves = [&](const Expr& offset) {
      return uses_any(offset, {outer.axis, inner.axis});
    };
    const bool merges = weights ? inner.role == Role::Pure && is_linear(offsets.front()) &&
                                      std::ranges::none_of(*weights, moves)
                                : std::ranges::all_of(offsets, is_linear);
    if (!merges) continue;
    Dimension& merged = dimensions[d];
    for (const Expr& offset : offsets) {
      if (weights && !is_linear(offset)) merged.broken_offsets.push_back(offset);
    }
    merged.loops.insert(merged.loops.begin(), outer.loops.front());
    merged.exact_extent = simplify(outer.exact_extent * merged.exact_extent);
    merged.is_fixed &= outer.is_fixed;
    // Guesses at several sizes must not multiply without end.
    merged.extent = std::min(merged.extent, open_bound / outer.extent) * outer.extent;
    merged.modest_extent =
        std::min(merged.modest_extent, open_bound / outer.modest_extent) * outer.modest_extent;
    dimensions.erase(dimensions.begin() + static_cast<std::ptrdiff_t>(d) - 1);
  }
}

/// The greatest factor of the constants by which accesses divide the dimension's axis, or 0.
std::int64_t period_of(const Dimension& dimension, const std::vector<Expr>& offsets) {
  constexpr std::int64_t least_period = 4;  // Shorter ones would rule out every useful tile.
  std::int64_t period = 0;
  visit(offsets, [&](const Expr& e) {
    if (e->op != Op::FloorDiv && e->op != Op::Mod) return;
    const Expr& divisor = e->operands[1];
    if (!e->operands[0].same_as(dimension.axis) || !is_const(divisor)) return;
    // A remainder with no room for vectors may yet be a mere border.
    if (divisor->value >= least_period && (e->op != Op::Mod || divisor->value % least_period == 0))
      period = std::gcd(period, divisor->value);
  });
  return period < least_period ? 0 : period;
}

std::optional<Linear> stride_within_period(const Expr& offset, const Dimension& dimension) {
  if (dimension.period == 0) return stride_of(offset, dimension.axis);
  const Axis step = axis(dimension.period, "step");
  Simplifier simplifier;
  const Simplifier::Scope scope(simplifier, step, step.lo(), step.hi());
  return stride_of(
      simplifier(substitute(offset, {{dimension.axis, dimension.axis * dimension.period + step}})),
      step);
}

/// `e` with `axis` in place of each index that data shifts along it, and perhaps wraps.
Expr without_shifts(const Expr& e, const Expr& axis) {
  return rewrite(e, [&](const Expr& x) {
    if (x->op != Op::Bounded) return x;
    const Expr& index = x->operands[0];
    const bool wraps = index->op == Op::Mod && index->operands[1].same_as(x->operands[1]);
    return has_unit_stride(wraps ? index->operands[0] : index, axis) ? axis : x;
  });
}

/// The stride that a vector loop sees in an access that is not quite linear: away from the
/// borders, or on average over a short pattern such as that of `x // 2`, which counts as 2.
std::optional<Linear> typical_stride(const Plan& plan, NestId id, const Expr& load,
                                     const Dimension& dimension) {
  constexpr std::int64_t longest_pattern = 4;
  if (dimension.loops.size() > 1 || dimension.period != 0) return std::nullopt;
  Simplifier simplifier;
  if (load->needs_guard) {
    const Expr offset = without_shifts(offset_of(plan, load, simplifier), dimension.axis);
    const std::optional<Linear> stride = stride_of(offset, dimension.axis);
    return stride && stride->is_constant() ? stride : std::nullopt;
  }
  // Beside indices that must be checked in each lane, vectors would gain nothing.
  const auto moves = [&](const Expr& checked) { return uses(checked, dimension.axis); };
  if (std::ranges::any_of(collect(plan.loads(id), Op::Bounded), moves)) return std::nullopt;
  if (const std::optional<Interior> interior = interior_of(load, plan[id], dimension.axis))
    return stride_of(offset_of(plan, interior->load, simplifier), dimension.axis);
  const Expr whole_patterns =
      substitute(load, {{dimension.axis, dimension.axis * longest_pattern}});
  const std::optional<Linear> stride =
      stride_of(offset_of(plan, whole_patterns, simplifier), dimension.axis);
  const bool is_dense = stride && stride->is_constant() && stride->magnitude() <= longest_pattern;
  return is_dense ? std::optional(Linear(2)) : std::nullopt;
}

Access describe(ScheduleBuilder& builder, NestId id, const Expr& load, const Expr& offset,
                const AccessAnalysis& analysis) {
  Access access{load, {}, {}};
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    std::optional<Linear> stride =
        analysis.is_trivial(d) ? Linear() : stride_within_period(offset, analysis.dimensions[d]);
    if (!stride && !builder.plan()[id].writes(buffer_of(load)) && !builder.target().gpu)
      stride = typical_stride(builder.plan(), id, load, analysis.dimensions[d]);

    Step step = stride ? Step::Far : Step::Irregular;
    if (stride && stride->is_constant() && std::abs(stride->constant) <= max_near_stride) {
      step = stride->constant == 0 ? Step::Same : stride->constant == 1 ? Step::Next : Step::Near;
    }
    if (position(analysis.dimensions[d].broken_offsets, offset) >= 0) step = Step::Irregular;
    std::int64_t elements = cache_line;
    if (stride)
      elements =
          stride->is_constant() ? std::abs(stride->constant) : builder.estimate(stride->expr());
    access.steps.push_back(step);
    access.strides.push_back(elements * static_cast<std::int64_t>(size_of(load.dtype())));
  }
  return access;
}

/// The bytes of the widest element in `body`, which is a nest's values and then its condition. An
/// index does not count, unless it is the one value: it is mostly the same in all lanes, or rides
/// along with a value as in argmax.
std::size_t widest_element(const std::vector<Expr>& body) {
  std::size_t widest = 1;
  visit(body, [&](const Expr& e) {
    if (is_float(e.dtype()) || (e.dtype() != Int64 && !is_const(e)))
      widest = std::max(widest, size_of(e.dtype()));
  });
  for (const Expr& e : body) {
    if (!e->is_index || body.size() == 2) widest = std::max(widest, size_of(e.dtype()));
  }
  return widest;
}

std::vector<SharedWork> shared_work_in(const std::vector<Expr>& body, const Nest& nest,
                                       const AccessAnalysis& analysis) {
  std::map<std::vector<bool>, int> counts;
  visit(body, [&](const Expr& e) {
    if (e->op == Op::Load || own_instructions(e) == 0 || uses_any(e, nest.combiner->earlier))
      return;
    std::vector<bool> moves;
    for (std::size_t d = 0; d < analysis.dimensions.size(); ++d)
      moves.push_back(analysis.is_trivial(d) || uses(e, analysis.dimensions[d].axis));
    if (std::ranges::count(moves, false) > 0) counts[moves] += own_instructions(e);
  });
  std::vector<SharedWork> work;
  work.reserve(counts.size());
  for (const auto& [moves, count] : counts) work.push_back({moves, count});
  return work;
}

}  // namespace

RemainingLoops RemainingLoops::whole(const Plan& plan, NestId id) {
  RemainingLoops remaining{id, {}};
  for (const Axis& axis : plan[id].axes) remaining.axes.push_back({LoopId{id, axis}, 0});
  return remaining;
}

AccessAnalysis::AccessAnalysis(ScheduleBuilder& builder, const RemainingLoops& remaining,
                               bool merge)
    : AccessAnalysis(builder, remaining, merge ? Merging::Linear : Merging::None) {}

AccessAnalysis AccessAnalysis::with_long_rows(ScheduleBuilder& builder,
                                              const RemainingLoops& remaining) {
  return {builder, remaining, Merging::Rows};
}

AccessAnalysis::AccessAnalysis(ScheduleBuilder& builder, const RemainingLoops& remaining,
                               Merging merging)
    : dimensions(dimensions_of(builder, remaining)) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[remaining.nest];
  std::vector<Expr> body = nest.combiner ? nest.operands : nest.values;
  body.push_back(nest.where);
  const std::vector<Expr> loads = collect(body, Op::Load);
  const Expr target = make_load(nest.results.front(), nest.written_index());

  Simplifier simplifier;
  ExprMap<Expr> offsets{{target, offset_of(plan, target, simplifier)}};
  for (const Expr& load : plan.loads(remaining.nest))
    offsets.emplace(load, offset_of(plan, load, simplifier));
  std::vector<Expr> all{offsets.at(target)};
  for (const Expr& load : plan.loads(remaining.nest)) all.push_back(offsets.at(load));
  std::optional<std::vector<Expr>> weights;
  if (merging == Merging::Rows) weights.emplace();
  for (const Expr& load : loads) {
    if (weights && builder.reads_constant(load)) weights->push_back(offsets.at(load));
  }
  if (merging != Merging::None)
    merge_dimensions(nest, all, weights, builder.target().gpu.has_value(), dimensions);
  for (Dimension& dimension : dimensions) {
    if (!nest.is<Scatter>() && dimension.role == Role::Pure)
      dimension.period = period_of(dimension, all);
    for (const Expr& condition : conjuncts(nest.where))
      dimension.is_masked |= is_mask(condition) && uses(condition, dimension.axis);
    const auto slides = [&](const Expr& index) {
      return dimension.role == Role::Pure && uses(index, dimension.axis) &&
             uses_any(index, nest.reduce_variables());
    };
    for (const Expr& load : loads)
      dimension.has_window |= std::ranges::any_of(load->operands, slides);
  }
  for (const Expr& load : loads)
    reads.push_back(describe(builder, remaining.nest, load, offsets.at(load), *this));
  write = describe(builder, remaining.nest, target, offsets.at(target), *this);

  lanes = builder.target().vector_bytes / static_cast<int>(widest_element(body));
  if (nest.combiner) body = accumulate(*nest.combiner, nest.combiner->earlier, nest.operands);
  operations =
      std::max(instruction_count(body) - static_cast<int>(collect(body, Op::Load).size()), 1);
  if (nest.reduces()) epilogue = instruction_count(nest.values);
  if (nest.combiner) shared_work = shared_work_in(body, nest, *this);
}

}  // namespace texc::autoschedule
