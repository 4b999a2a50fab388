#include "autoschedule/gpu/contraction.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// With less, the caches serve an operand as well as a copy would.
constexpr double least_reuse = 8;
constexpr double least_depth = 8;
/// The inner loops of a window, up to 7 x 7, are within one box.
constexpr std::int64_t largest_window = 49;
/// Computing an element again in each block that copies it may cost this many instructions in all.
constexpr double recompute_budget = 256;

/// Nothing if the load cannot be told from the other reads of its buffer.
std::optional<Expr> marker_for(const Plan& plan, NestId id, const Expr& load) {
  std::vector<Expr> others = plan.loads(id);
  std::erase_if(others,
                [&](const Expr& e) { return e.same_as(load) || buffer_of(e) != buffer_of(load); });
  if (position(collect(plan[id].values, Op::Load), load) >= 0) return std::nullopt;
  if (others.empty()) return Expr();
  for (const Axis& axis : plan[id].axes) {
    const auto is_along = [&](const Expr& e) { return uses(e, axis); };
    if (is_along(load) && std::ranges::none_of(others, is_along)) return axis;
  }
  return std::nullopt;
}

/// Adds the pure axes that must stand still for the load's indices to be linear. False if no such
/// axes will do.
bool freeze_axes(const Nest& nest, const Expr& load, std::vector<Expr>& frozen) {
  if (load->needs_guard) return false;
  for (const Expr& index : load->operands) {
    if (!index->is_index || index->reads_memory) return false;
    for (const Term& term : Linear::of(index).terms) {
      if (term.atom->op == Op::Var) continue;
      for (const Expr& axis : free_variables(term.atom)) {
        if (position(nest.axis_variables(), axis) < 0) return false;
        frozen.push_back(axis);
      }
    }
  }
  return true;
}

/// Computes the copy's source as it is copied, if that is cheaper than a launch of its own.
void inline_source(ScheduleBuilder& builder, NestId copy, double copies) {
  const Plan& plan = builder.plan();
  const std::optional<NestId> source = plan.producer(buffer_of(plan.loads(copy).front()));
  if (!source || plan[*source].reduces() || !obstacle_to_inlining(plan, *source).empty()) return;
  const Nest& nest = plan[*source];
  const auto is_hindered = [&](NestId reader) {
    return reader != copy && (plan[reader].level || !plan[reader].relations.empty() ||
                              builder.points(plan[reader]) > builder.points(nest.axes));
  };
  if (instruction_count(nest.values) * copies > recompute_budget ||
      std::ranges::any_of(plan.readers(*source), is_hindered))
    return;
  builder.apply<compute_inline>(*source);
}

}  // namespace

std::optional<Contraction> Contraction::of(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  if (!nest.reduces() || needs_plain_order(nest) ||
      !std::ranges::all_of(nest.reduce_axes, has_fixed_range) ||
      builder.points(nest.reduce_axes) < least_depth)
    return std::nullopt;
  Contraction found{id, AccessAnalysis(builder, RemainingLoops::whole(plan, id), false), {}, {}};
  const AccessAnalysis& analysis = found.analysis;
  std::vector<Access> streamed = analysis.reads;
  // The others stay in registers.
  std::erase_if(streamed, [&](const Access& read) {
    return analysis.points([&](std::size_t d) { return !analysis.is_pure(d) && read.moves(d); }) ==
           1;
  });
  for (const Access& read : streamed) {
    if (!freeze_axes(nest, read.load, found.frozen)) return std::nullopt;
  }
  for (const Access& read : streamed) {
    const double reuse =
        analysis.points([&](std::size_t d) { return found.is_tiled(d) && !read.moves(d); });
    const std::optional<Expr> marker = marker_for(plan, id, read.load);
    if (reuse < least_reuse || !marker) return std::nullopt;
    found.operands.push_back({read, *marker});
  }

  if (found.operands.size() < 2 || found.operands.size() > most_shared_copies) return std::nullopt;
  return found;
}

bool Contraction::is_plain(std::size_t d) const {
  const Expr& axis = analysis.dimensions[d].axis;
  return std::ranges::all_of(operands, [&](const Operand& operand) {
    const std::vector<Expr>& indices = operand.access.load->operands;
    const auto count = std::ranges::count_if(indices, [&](const Expr& e) { return uses(e, axis); });
    return count == 0 || (count == 1 && position(indices, axis) >= 0);
  });
}

std::vector<std::int64_t> Contraction::box(const Expr& load,
                                           const std::vector<std::int64_t>& tile) const {
  ExprMap<std::int64_t> steps;
  for (std::size_t d = 0; d < tile.size(); ++d) steps[analysis.dimensions[d].axis] = tile[d];
  return box_of(load, steps);
}

std::int64_t Contraction::shared_bytes(const std::vector<std::int64_t>& tile) const {
  constexpr double too_many = 1e12;
  double bytes = 0;
  for (const Operand& operand : operands) {
    const std::vector<std::int64_t> extents = box(operand.access.load, tile);
    bytes += std::accumulate(
        extents.begin(), extents.end(), static_cast<double>(size_of(operand.access.load.dtype())),
        [](double all, std::int64_t n) { return all * static_cast<double>(n); });
  }
  return std::llround(std::min(bytes, too_many));
}

double Contraction::blocks(const std::vector<std::int64_t>& tile) const {
  double count = 1;
  for (std::size_t d = 0; d < tile.size(); ++d) {
    if (analysis.is_pure(d))
      count *= static_cast<double>(ceil_div(analysis.dimensions[d].extent, tile[d]));
  }
  return count;
}

std::vector<std::int64_t> reduce_tile(const AccessAnalysis& analysis, std::int64_t depth) {
  std::vector<std::int64_t> tile(analysis.dimensions.size(), 1);
  std::int64_t steps = 1;
  for (std::size_t d = tile.size(); d-- > 0;) {
    if (analysis.is_pure(d)) break;
    const Dimension& dimension = analysis.dimensions[d];
    const bool is_inner = d > 0 && !analysis.is_pure(d - 1);
    if (dimension.is_fixed && dimension.extent <= (is_inner ? largest_window : depth) / steps) {
      steps *= tile[d] = dimension.extent;
      continue;
    }
    // Beside a window, the box is deeper: its halo is small only then.
    const std::int64_t wanted = steps > 1 ? 2 * depth : depth;
    tile[d] = power_of_two_for(
        static_cast<double>(std::min(ceil_div(wanted, steps), dimension.extent)), depth);
    break;
  }
  return tile;
}

ReduceLoops split_reduction(ScheduleBuilder& builder, const Contraction& contraction,
                            const std::vector<std::int64_t>& tile) {
  ReduceLoops loops;
  for (std::size_t d = 0; d < tile.size(); ++d) {
    const Dimension& dimension = contraction.analysis.dimensions[d];
    if (dimension.role != Role::Reduce) continue;
    LoopId loop = dimension.loops.front();
    if (dimension.is_fixed && tile[d] == dimension.extent && !loops.outer.empty()) {
      loops.inner.push_back(loop);
    } else {
      if (tile[d] > 1) loops.inner.push_back(split_off(builder, loop, tile[d], "inner"));
      loops.outer.push_back(loop);
    }
    loops.inner_steps.resize(loops.inner.size(), tile[d]);
  }
  return loops;
}

void share_operands(ScheduleBuilder& builder, const Contraction& contraction,
                    const std::vector<std::int64_t>& tile, const std::vector<TileLayout>& layouts,
                    const LoopId& level, BlockShape block, bool is_doubled) {
  const Plan& plan = builder.plan();
  const AccessAnalysis& analysis = contraction.analysis;

  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const auto& [access, marker] = contraction.operands[i];
    const NestId copy =
        builder.cache_read(buffer_of(access.load), {contraction.id, marker}, "_tile");
    const Nest& nest = plan[copy];
    // The copy may hold only the elements that are sampled, so the read has changed.
    const Expr load = *std::ranges::find_if(
        plan.loads(contraction.id), [&](const Expr& e) { return nest.writes(buffer_of(e)); });
    double copies = 1;
    for (std::size_t d = 0; d < tile.size(); ++d) {
      if (analysis.is_pure(d) && !access.moves(d))
        copies *= static_cast<double>(ceil_div(analysis.dimensions[d].extent, tile[d]));
    }
    inline_source(builder, copy, copies);
    builder.apply<compute_at>(copy, level);

    std::vector<bool> is_aligned;
    for (const Expr& index : load->operands) {
      const auto starts_at_zero = [&](const Axis& axis) {
        return axis.same_as(index) && is_const(axis.lo(), 0);
      };
      is_aligned.push_back(std::ranges::any_of(plan[contraction.id].axes, starts_at_zero) ||
                           std::ranges::any_of(plan[contraction.id].reduce_axes, starts_at_zero));
    }
    copy_together(builder, copy, contraction.box(load, tile), is_aligned, block);

    Layout layout{copy, {}};
    std::vector<StorageDimension>& stored = layout.dimensions;
    for (std::size_t d = 0; d < nest.axes.size(); ++d) stored.push_back({d});
    for (const std::size_t d : layouts[i].innermost) {
      const auto index = std::ranges::find_if(
          load->operands, [&](const Expr& e) { return uses(e, analysis.dimensions[d].axis); });
      const auto moved =
          std::ranges::find(stored, static_cast<std::size_t>(index - load->operands.begin()),
                            &StorageDimension::axis);
      std::rotate(moved, moved + 1, stored.end());
    }
    if (!std::ranges::is_sorted(stored, {}, &StorageDimension::axis))
      builder.apply<set_layout>(layout);
    if (layouts[i].padding > 0) builder.apply<pad_rows>(copy, layouts[i].padding);
    if (is_doubled) builder.apply<double_buffer>(copy);
  }
}

}  // namespace texc::autoschedule
