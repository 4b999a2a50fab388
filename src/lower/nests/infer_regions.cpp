#include "lower/nests/infer_regions.h"

#include <algorithm>
#include <ranges>

#include "base/diagnostics.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/stage.h"
#include "ir/walk.h"
#include "lower/nests/enclosing_loops.h"
#include "schedule/axis_ranges.h"
#include "schedule/steps.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// A box of up to this many bytes keeps its constant shape whatever the sizes. It wastes little,
/// and constant strides make for shorter addresses in the loops that work within the cache.
constexpr double max_untrimmed_bytes = 256 << 10;
/// So does a side as short as a window's.
constexpr std::int64_t max_untrimmed_side = 4;
/// A box that starts at most this far before its nest's shape has room for that halo.
constexpr std::int64_t max_halo = 64;

}  // namespace

Expr constant_bound(const Expr& e, Simplifier& simplifier) {
  std::int64_t proved = 1 << 16;
  if (!simplifier.proves(e <= proved)) return {};
  for (std::int64_t step = proved / 2; step > 0; step /= 2) {
    if (simplifier.proves(e <= proved - step)) proved -= step;
  }
  return make_index(proved);
}

Interval share_within(const LoopNest& recurrence, std::size_t axis, std::size_t depth,
                      Simplifier& simplifier) {
  return interval_of(recurrence.element[axis], recurrence.variables_inside(depth), simplifier);
}

namespace {

/// What is read of one axis.
struct Read : Interval {
  bool is_masked = false;
};

/// Narrows what an operand's index reads of a whole axis, by the masks that skip tiles of the
/// reader. Under `j <= i`, the slack `i - j` is not negative, so `j` is at most `j + (i - j)`.
Read within_masks(Read read, const Expr& index, const LoopNest& reader,
                  const std::vector<Axis>& variables, Simplifier& simplifier) {
  if (!read.bounded() || !is_size_formula(read.lowest) || !is_size_formula(read.highest))
    return read;
  const Interval whole = read;
  // Each mask has its guards from the innermost loop outwards, and the first is the tightest.
  for (const LoopNest::Guard& guard : reader.guards) {
    if (!guard.is_mask || guard.depth == 0 ||
        is_tile(reader.definition.loops[guard.depth - 1].kind))
      continue;
    const std::optional<Linear> slack = slack_of(guard.condition);
    for (const int sign : {1, -1}) {
      const Axis& loop = reader.levels[guard.depth - 1].range;
      const Expr bound = slack ? simplifier(index + slack->expr() * sign) : index;
      if (!uses(index, loop) || uses(bound, loop)) continue;
      const Interval range = interval_of(bound, variables, simplifier);
      const auto end = sign > 0 ? &Interval::highest : &Interval::lowest;
      if (range.bounded() && !is_size_formula(range.*end) && (read.*end).same_as(whole.*end)) {
        read.*end = range.*end;
        read.is_masked = true;
      }
    }
  }
  return read;
}

std::vector<Read> intervals_read(const Plan& plan, const LoopNests& loops, NestId id,
                                 Simplifier& simplifier) {
  const Nest& nest = plan[id];
  std::vector<Read> box;
  for (const NestId reader : plan.readers(id)) {
    std::vector<Axis> variables;
    if (nest.is_shared()) variables = thread_variables(plan, loops, nest);
    std::ranges::move(variables_below(plan, loops, nest.level.value(), reader),
                      std::back_inserter(variables));
    Nest outside_masks = loops.at(reader).definition;
    outside_masks.operands.clear();
    const std::vector<Expr> unmasked = collect(outside_masks.expressions(), Op::Load);
    for (const Expr& load : collect(loops.at(reader).definition.expressions(), Op::Load)) {
      if (!nest.writes(buffer_of(load))) continue;
      for (std::size_t d = 0; d < load->operands.size(); ++d) {
        Read read{interval_of(load->operands[d], variables, simplifier)};
        // What has a scope is in a GPU's registers or shared memory, and keeps a constant size.
        if (!nest.storage.scope && position(unmasked, load) < 0)
          read = within_masks(read, load->operands[d], loops.at(reader), variables, simplifier);
        if (d == box.size()) {
          box.push_back(read);
        } else {
          box[d] = {hull(box[d], read, simplifier), box[d].is_masked && read.is_masked};
        }
      }
    }
  }
  return box;
}

/// How many steps of `axis` a tile of the nest has.
std::int64_t tile_along(const Nest& nest, const Expr& axis) {
  const auto is_in_tile = [&](std::size_t loop) { return is_tile(nest.loops[loop].kind); };
  for (const Relation& relation : nest.relations) {
    const auto* split = std::get_if<Split>(&relation);
    if (split == nullptr || !split->parent.same_as(axis)) continue;
    const bool makes_tile =
        !split->counts_parts && std::ranges::all_of(nest.loops_from(split->inner), is_in_tile);
    return makes_tile ? split->count : tile_along(nest, split->inner);
  }
  return 1;
}

/// Extends `region` by a dimension that covers the part of `axis` within `read`. A warp tile, or a
/// nest that pads with zeros, covers all of a `read` of constant length, even if the axis is
/// shorter.
void cover(const Nest& nest, const Axis& axis, const Read& read, Simplifier& simplifier,
           Region& region) {
  const Expr whole = simplifier(axis.hi() - axis.lo());
  const auto add = [&](const Expr& base, const Expr& extent, const Expr& capacity) {
    region.base.push_back(simplifier(base));
    region.extent.push_back(simplifier(extent));
    region.capacity.push_back(simplifier(maximum(capacity, 0)));
  };
  const bool covered = std::exchange(region.covers_idle_steps, false);
  if (!read.bounded()) return add(axis.lo(), whole, whole);

  const Expr span = simplifier(read.highest - read.lowest + 1);
  const bool is_masked = read.is_masked || (!nest.demand.empty() && !free_variables(span).empty());
  if (is_masked && is_const(axis.lo(), 0)) {
    // Tiles start where they would in the whole nest, and so line up with packed operands.
    const std::int64_t tile = tile_along(nest, axis);
    const Expr base = maximum(floordiv(read.lowest, tile), 0) * tile;
    const Expr tiles = floordiv(read.highest + tile, tile);
    const Expr end = simplifier.proves(whole % tile == 0)
                         ? minimum(tiles, floordiv(whole, tile)) * tile
                         : minimum(tiles * tile, whole);
    return add(base, end - base, whole);
  }
  const Expr extent = free_variables(span).empty() ? span : constant_bound(span, simplifier);
  if (!extent.defined()) {
    const Expr base = maximum(read.lowest, axis.lo());
    return add(base, minimum(read.highest + 1, axis.hi()) - base, whole);
  }
  // Registers and the stack need a constant capacity.
  const bool keeps_extent = (nest.pads_with_zeros() || nest.is_warp_tile()) && is_const(extent);
  if (!keeps_extent && simplifier.proves(whole <= extent))
    return add(axis.lo(), whole, is_const(extent) && !is_const(whole) ? extent : whole);
  region.covers_idle_steps = covered;
  add(read.lowest, extent, extent);
}

bool is_small(const Nest& nest, const Region& region) {
  double bytes = 0;
  for (const BufferPtr& result : nest.results) bytes += static_cast<double>(size_of(result->dtype));
  for (const Expr& side : region.capacity) {
    if (!is_const(side)) return false;
    bytes *= static_cast<double>(side->value);
  }
  return bytes <= max_untrimmed_bytes;
}

/// A block is chosen for large sizes, and a symbolic size may turn out to be far shorter. Only the
/// part of the box within the shape is ever stored, so it needs no more room than that:
///
///     allocate P[64, 4098]    becomes    allocate P[min(64, h + 1), min(4098, w + 1)]
void trim_to_shape(const Nest& nest, const std::vector<Axis>& around, Simplifier& simplifier,
                   Region& region) {
  for (std::size_t d = 0; d < nest.axes.size(); ++d) {
    const Axis& axis = nest.axes[d];
    const Expr whole = simplifier(axis.hi() - axis.lo());
    Expr& capacity = region.capacity[d];
    if ((is_const(capacity) && (is_const(whole) || capacity->value <= max_untrimmed_side)) ||
        simplifier.proves(capacity <= maximum(whole, 0)) ||
        capacity.same_as(simplifier(maximum(whole, 0))))
      continue;

    Expr halo = interval_of(axis.lo() - region.base[d], around, simplifier).highest;
    if (!halo.defined() || !is_const(halo) || halo->value > max_halo) {
      // It is read backwards, say. The box can start within the shape instead, unless it is stored
      // in blocks, which must line up with its readers' vectors.
      const auto is_block = [&](const StorageDimension& s) { return s.axis == d && s.block > 1; };
      if (std::ranges::any_of(nest.storage.layout, is_block)) continue;
      region.base[d] = simplifier(maximum(region.base[d], axis.lo()));
      halo = make_index(0);
    }
    capacity = simplifier(minimum(capacity, maximum(whole + halo, 0)));
  }
}

bool is_kept_in_step(const Plan& plan, NestId id) {
  return plan[id].is_in_step && (plan[id].is<Recurrence>() || keeper_of(plan, id));
}

/// A tensor that a recurrence keeps is computed for just the points that the recurrence's loops
/// have reached.
Region region_in_step(const Plan& plan, const LoopNests& loops, NestId id, Simplifier& simplifier) {
  const Nest& nest = plan[id];
  Region region{.covers_idle_steps = false};
  for (const Axis& axis : nest.axes) {
    region.base.push_back(axis.lo());
    region.extent.push_back(simplifier(axis.hi() - axis.lo()));
  }
  const LoopLevel& level = nest.level.value();
  const Nest& host = plan[level.nest];
  const std::size_t position = plan.position_of(level);
  const AxisMap axes = axes_in_step(plan, level.nest, id);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const bool is_whole = !host.is_in_step && host.loops_from(host.axes[a]).front() > position;
    if (!axes[a] || is_whole) continue;
    const Interval share = share_within(loops.at(level.nest), a, position + 1, simplifier);
    region.base[*axes[a]] = simplifier(share.lowest);
    region.extent[*axes[a]] = simplifier(share.highest - share.lowest + 1);
  }
  for (const Expr& extent : region.extent)
    region.capacity.push_back(simplifier(maximum(extent, 0)));
  return region;
}

/// The dimension of one of a nest's results along which one of its axes runs, if any.
std::optional<std::size_t> dimension_along(const Nest& nest, std::size_t axis,
                                           const BufferPtr& result) {
  const auto* recurrence = std::get_if<Recurrence>(&nest.kind);
  if (recurrence == nullptr) return axis;
  const auto place = std::ranges::find(nest.results, result);
  return recurrence->members[place - nest.results.begin()].dimensions[axis];
}

/// A box may be larger than what its readers need, and then reach past what a recurrence holds of
/// its independent axes. That part is left out.
void limit_to_what_is_kept(const Plan& plan, const LoopNests& loops, NestId id,
                           Simplifier& simplifier, Region& region) {
  const std::vector<Expr> own = plan[id].axis_variables();
  for (const Expr& load : plan.loads(id)) {
    const std::optional<NestId> member = plan.producer(buffer_of(load));
    if (!member || !is_kept_in_step(plan, *member)) continue;
    const NestId host_id = plan[*member].level.value().nest;
    const Nest& host = plan[host_id];
    if (!loops.contains(host_id)) continue;
    // At an outer loop, all the steps within it have run.
    const std::size_t member_level = plan.position_of(plan[*member].level.value());
    const std::size_t level =
        std::min(member_level, position_within(plan, id, host_id).value_or(member_level));
    const AxisMap axes = axes_in_step(plan, host_id, *member);
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const std::size_t first_loop = host.loops_from(host.axes[a]).front();
      const bool is_whole = !host.is_in_step && first_loop > level;
      if (!axes[a] || is_whole || host.loops[first_loop].role != Role::Pure) continue;
      const auto dimension = dimension_along(plan[*member], *axes[a], buffer_of(load));
      const int d = dimension ? position(own, load->operands[*dimension]) : -1;
      if (d < 0) continue;
      const Interval kept = share_within(loops.at(host_id), a, level + 1, simplifier);
      const Expr begin = simplifier(kept.lowest);
      const Expr end = simplifier(kept.highest + 1);
      if (!simplifier.proves(begin <= region.base[d])) region.limits.push_back(begin <= own[d]);
      if (!simplifier.proves(region.base[d] + region.extent[d] <= end))
        region.limits.push_back(own[d] < end);
    }
  }
  region.covers_idle_steps &= region.limits.empty();
}

Region region_of(const Plan& plan, const LoopNests& loops, NestId id) {
  const Nest& nest = plan[id];
  Simplifier simplifier;
  if (is_kept_in_step(plan, id)) return region_in_step(plan, loops, id, simplifier);
  std::vector<Read> read;
  if (nest.level) read = intervals_read(plan, loops, id, simplifier);
  read.resize(nest.axes.size());
  if (nest.is<Scan>()) read[*nest.scan_axis()].lowest = make_index(0);
  if (nest.is<Order>()) read.back() = {};

  Region region;
  for (std::size_t d = 0; d < nest.axes.size(); ++d) {
    cover(nest, nest.axes[d], read[d], simplifier, region);
    // An axis whose bounds use an open one has a like extent, such as half of it.
    if (!nest.is_open() || !simplifier.proves(region.capacity[d] > open_bound / 1024)) continue;
    throw Error(
        fmt::format("{} must be computed inside the loop over {}, whose range comes from data",
                    nest.name, name_of(nest.axes[d])),
        {}, nest.level ? nest.level->location : nest.location);
  }
  // A nest with a scope is in a GPU's registers or shared memory, whose size is fixed.
  if (nest.level && !nest.storage.scope && !is_small(nest, region))
    trim_to_shape(nest, variables_around(plan, loops, nest), simplifier, region);
  if (nest.is_in_step) limit_to_what_is_kept(plan, loops, id, simplifier, region);
  return region;
}

}  // namespace

LoopNests infer_regions(const Plan& plan) {
  LoopNests loops;
  for (const NestId id : std::views::reverse(plan.order())) {
    const LoopNest& nest =
        loops.try_emplace(id, plan[id], region_of(plan, loops, id)).first->second;
    if (const std::optional<LoopLevel>& at = plan[id].level) {
      const std::size_t position = plan.position_of(*at);
      loops.at(at->nest).levels[position].attached.push_back(&nest);
    }
  }
  return loops;
}

}  // namespace texc::lowering
