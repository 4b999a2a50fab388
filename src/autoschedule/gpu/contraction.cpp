#include "autoschedule/gpu/contraction.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// With less, the caches serve an operand as well as a copy would.
constexpr double least_reuse = 8;
/// The inner loops of a window, up to 7 x 7, are within one box.
constexpr std::int64_t largest_window = 49;

/// Adds the pure axes that must stand still for the load's indices to be linear. False if no such
/// axes will do.
bool freeze_axes(const Nest& nest, const AccessAnalysis& analysis, const Expr& load,
                 std::vector<Expr>& frozen) {
  const auto counts_periods = [&](const Expr& atom) {
    return atom->op == Op::FloorDiv && is_const(atom->operands[1]) &&
           std::ranges::any_of(analysis.dimensions, [&](const Dimension& dimension) {
             return dimension.role == Role::Pure && dimension.period > 0 &&
                    dimension.axis.same_as(atom->operands[0]) &&
                    atom->operands[1]->value % dimension.period == 0;
           });
  };
  for (const Expr& index : load->operands) {
    // Along an index that is checked as the kernel runs, a box would span the whole tensor.
    if (!index->is_index || reads_data(index)) return false;
    for (const Term& term : Linear::of(index).terms) {
      if (term.atom->op == Op::Var || counts_periods(term.atom)) continue;
      for (const Expr& axis : free_variables(term.atom)) {
        if (position(nest.axis_variables(), axis) < 0) return false;
        frozen.push_back(axis);
      }
    }
  }
  return true;
}

}  // namespace

std::optional<Contraction> Contraction::of(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  if (!nest.reduces() || needs_plain_order(nest) ||
      !std::ranges::all_of(nest.reduce_axes, has_fixed_range) ||
      builder.points(nest.reduce_axes) < shortest_contraction)
    return std::nullopt;
  Contraction found{
      id, AccessAnalysis(builder, RemainingLoops::whole(plan, id), /*merge=*/false), {}, {}};
  const AccessAnalysis& analysis = found.analysis;
  std::vector<Access> streamed = analysis.reads;
  // The others stay in registers.
  std::erase_if(streamed, [&](const Access& read) {
    return analysis.points([&](std::size_t d) { return !analysis.is_pure(d) && read.moves(d); }) ==
           1;
  });
  for (const Access& read : streamed) {
    if (!freeze_axes(nest, analysis, read.load, found.frozen)) return std::nullopt;
  }
  for (const Access& read : streamed) {
    double reuse = 1;
    for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
      const Dimension& dimension = analysis.dimensions[d];
      if (!found.is_tiled(d) || read.moves(d)) continue;
      reuse *= static_cast<double>(uses(read.load, dimension.axis) && dimension.period > 0
                                       ? dimension.period
                                       : dimension.extent);
    }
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

BlockTile Contraction::by_axis(const std::vector<std::int64_t>& tile) const {
  BlockTile steps;
  for (std::size_t d = 0; d < tile.size(); ++d) steps[analysis.dimensions[d].axis] = tile[d];
  return steps;
}

std::int64_t Contraction::shared_bytes(const std::vector<std::int64_t>& tile) const {
  constexpr double too_many = 1e12;
  double bytes = 0;
  for (const Operand& operand : operands) {
    const std::vector<std::int64_t> extents = box_of(operand.access.load, by_axis(tile));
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

std::vector<NestId> share_operands(ScheduleBuilder& builder, const Contraction& contraction,
                                   const std::vector<std::int64_t>& tile,
                                   const std::vector<BoxLayout>& layouts, const LoopId& level,
                                   BlockShape block) {
  const AccessAnalysis& analysis = contraction.analysis;
  std::vector<NestId> nests;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const auto& [access, marker] = contraction.operands[i];
    SharedOperand operand{contraction.id, access.load, marker, layouts[i]};
    for (std::size_t d = 0; d < tile.size(); ++d) {
      if (analysis.is_pure(d) && !access.moves(d))
        operand.copies *= static_cast<double>(ceil_div(analysis.dimensions[d].extent, tile[d]));
    }
    nests.push_back(share_operand(builder, operand, contraction.by_axis(tile), level, block));
  }
  return nests;
}

std::int64_t pipeline_stages(const ScheduleBuilder& builder, std::int64_t box_bytes) {
  // Two blocks fit on a multiprocessor, so that one works while the other is at a barrier.
  constexpr std::int64_t most_stages = 4;
  return std::clamp<std::int64_t>(gpu_of(builder).shared_bytes / 2 / box_bytes, 2, most_stages);
}

std::int64_t choose_stages(ScheduleBuilder& builder, NestId id, std::int64_t box_bytes,
                           std::int64_t preferred) {
  constexpr std::int64_t most_tried = 5;
  std::vector<std::int64_t> counts{preferred};
  for (std::int64_t count = 2; count <= most_tried; ++count) {
    if (count != preferred && boxes_fit(gpu_of(builder), count, box_bytes)) counts.push_back(count);
  }
  return counts[choose_in_order(builder, id, "the stages", counts.size())];
}

}  // namespace texc::autoschedule
