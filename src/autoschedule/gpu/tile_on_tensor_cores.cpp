#include <algorithm>
#include <array>

#include "autoschedule/gpu/contraction.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "schedule/product.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t side = Gpu::fragment_side;
/// Rows must start at multiples of 32 bytes. That many more in each row put four of the eight rows
/// that a warp reads at once in different banks, which is the most that such rows allow.
constexpr std::int64_t row_padding = 16;
/// Without padding, and leaving room for the epilogue's fragments.
constexpr std::int64_t most_box_bytes = 24 << 10;
/// Larger boxes are not fetched ahead: that would take too many registers.
constexpr std::int64_t most_bytes_in_flight = 64;

/// Warps, and fragments for each of them, along the rows and the columns.
struct Shape {
  std::array<std::int64_t, 2> warps;
  std::array<std::int64_t, 2> fragments;
};
/// The more a block has, the more it reuses.
constexpr auto shapes = std::to_array<Shape>({{{2, 4}, {4, 2}},
                                              {{2, 2}, {4, 2}},
                                              {{2, 2}, {2, 4}},
                                              {{2, 2}, {2, 2}},
                                              {{4, 1}, {2, 1}},
                                              {{1, 4}, {1, 2}},
                                              {{2, 2}, {1, 1}},
                                              {{2, 1}, {1, 1}},
                                              {{1, 2}, {1, 1}},
                                              {{1, 1}, {1, 1}}});

/// The dimensions that make the matrices: a row, a column, and the depth that they share.
struct Roles {
  std::array<std::size_t, 2> own;  ///< By operand.
  std::size_t depth;
};

/// The one index of the operand that moves with the dimension, an element a step.
std::optional<Expr> index_along(const Access& access, const Dimension& dimension) {
  std::vector<Expr> indices = access.load->operands;
  std::erase_if(indices, [&](const Expr& e) { return !uses(e, dimension.axis); });
  if (indices.size() != 1 || Linear::of(indices[0]).coefficient_of(dimension.axis) != 1)
    return std::nullopt;
  return indices[0];
}

std::optional<Roles> find_roles(const Nest& nest, const Contraction& contraction) {
  const AccessAnalysis& analysis = contraction.analysis;
  const auto longest = [&](auto suits) {
    std::optional<std::size_t> best;
    for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
      const std::int64_t extent = analysis.dimensions[d].extent;
      if (2 * extent >= side && suits(d) && (!best || extent >= analysis.dimensions[*best].extent))
        best = d;
    }
    return best;
  };
  const auto own = [&](std::size_t i) {
    return longest([&](std::size_t d) {
      return contraction.is_tiled(d) && !contraction.operands[1 - i].access.moves(d) &&
             index_along(contraction.operands[i].access, analysis.dimensions[d]);
    });
  };
  // Past the end of the sum both copies must hold zeros, so it must run through both tensors.
  const auto depth = longest([&](std::size_t d) {
    if (analysis.is_pure(d) || !contraction.is_plain(d)) return false;
    const Axis& axis = nest.reduce_axes[d - nest.axes.size()];
    return is_const(axis.lo(), 0) &&
           std::ranges::all_of(contraction.operands, [&](const Contraction::Operand& operand) {
             const int place = position(operand.access.load->operands, axis);
             return place >= 0 &&
                    provably_equal(buffer_of(operand.access.load)->shape[place], axis.hi());
           });
  });
  if (!own(0) || !own(1) || !depth) return std::nullopt;
  return Roles{{*own(0), *own(1)}, *depth};
}

/// A matrix keeps the order of its tensor if it can, so that its rows are copied as vectors. One
/// that slides, as a window does, has the depth last: any row of it is then an aligned start.
TileLayout layout_for(const Contraction& contraction, const Roles& roles, std::size_t operand,
                      const std::vector<std::int64_t>& tile) {
  const std::size_t own = roles.own[operand];
  const std::size_t depth = roles.depth;
  if (!contraction.is_plain(own)) return {{own, depth}, tile[depth] > side ? side : 0};
  if (contraction.operands[operand].access.steps[own] == Step::Next)
    return {{depth, own}, row_padding};
  return {{own, depth}, row_padding};
}

std::vector<std::int64_t> tile_for(const Contraction& contraction, const Roles& roles,
                                   const Shape& shape) {
  const AccessAnalysis& analysis = contraction.analysis;
  std::vector<std::int64_t> tile(analysis.dimensions.size(), 1);
  constexpr std::int64_t largest_window = 9;
  std::int64_t window = 1;
  for (std::size_t d = tile.size(); d-- > 0;) {
    if (analysis.is_pure(d)) break;
    const Dimension& dimension = analysis.dimensions[d];
    if (d != roles.depth && dimension.is_fixed && window * dimension.extent <= largest_window)
      window *= tile[d] = dimension.extent;
  }
  tile[roles.depth] =
      window == 1 && analysis.dimensions[roles.depth].extent > side ? 2 * side : side;
  for (const std::size_t i : {0, 1})
    tile[roles.own[i]] = shape.warps[i] * shape.fragments[i] * side;
  return tile;
}

/// The largest that wastes little past the edges, and leaves a block for each multiprocessor.
std::optional<Shape> choose_shape(const ScheduleBuilder& builder, const Contraction& contraction,
                                  const Roles& roles) {
  std::optional<Shape> chosen;
  for (const Shape& shape : shapes) {
    const std::vector<std::int64_t> tile = tile_for(contraction, roles, shape);
    const auto wastes = [&](std::size_t d) {
      const std::int64_t extent = contraction.analysis.dimensions[d].extent;
      return 3 * round_up(extent, tile[d]) > 4 * round_up(extent, side);
    };
    if (std::ranges::any_of(roles.own, wastes) || contraction.shared_bytes(tile) > most_box_bytes)
      continue;
    chosen = shape;
    const bool is_smallest_useful = shape.fragments[0] * shape.fragments[1] == 1;
    if (is_smallest_useful ||
        contraction.blocks(tile) >= builder.target().gpu.value().multiprocessors)
      break;
  }
  return chosen;
}

}  // namespace

bool tile_on_tensor_cores(ScheduleBuilder& builder, const Contraction& contraction) {
  const NestId id = contraction.id;
  const Nest& nest = builder.plan()[id];
  const AccessAnalysis& analysis = contraction.analysis;
  if (!suits_tensor_cores(nest, builder.target().gpu.value().architecture)) return false;
  const std::optional<Roles> roles = find_roles(nest, contraction);
  const std::optional<Shape> shape =
      roles ? choose_shape(builder, contraction, *roles) : std::nullopt;
  if (!roles || !shape) return false;
  const std::vector<std::int64_t> tile = tile_for(contraction, *roles, *shape);
  builder.explain("{} runs on tensor cores, in blocks of {} x {}.", nest.name, tile[roles->own[0]],
                  tile[roles->own[1]]);

  Loops blocks = loops_of(analysis, Role::Pure);
  Loops warps;
  Loops fragments;
  Loops elements;
  // The later axis gives the columns, along which the epilogue stores.
  for (const std::size_t i :
       {roles->own[0] < roles->own[1] ? 0 : 1, roles->own[0] < roles->own[1] ? 1 : 0}) {
    LoopId within = split_off(builder, blocks[roles->own[i]], tile[roles->own[i]], "warp");
    elements.push_back(split_off(builder, within, side, "element"));
    fragments = joined(
        {fragments, split_off_tile(builder, within, shape->fragments[i], LoopKind::Unrolled)});
    warps.push_back(within);
  }
  Loops outer;
  Loops inner;
  LoopId level{};
  for (std::size_t d = nest.axes.size(); d < tile.size(); ++d) {
    LoopId loop = analysis.dimensions[d].loops.front();
    if (d != roles->depth) {
      (tile[d] > 1 ? inner : outer).push_back(loop);
      continue;
    }
    inner.push_back(split_off(builder, loop, tile[d], "inner"));
    elements.push_back(split_off(builder, inner.back(), side, "element"));
    level = loop;
  }
  outer.push_back(level);
  for (const LoopId& loop : inner) builder.apply<unroll>(loop);
  builder.reorder(joined({blocks, warps, outer, inner, fragments, elements}));
  builder.apply<bind_loop>(builder.fuse(blocks, "block"), LoopKind::BlockX);
  builder.apply<bind_loop>(builder.fuse(warps, "warp"), LoopKind::ThreadY);
  builder.apply<tensorize>(elements.front(), Instruction{});

  const BlockShape block{Gpu::warp, shape->warps[0] * shape->warps[1]};
  const bool is_doubled =
      contraction.shared_bytes(tile) <= most_bytes_in_flight * block.along_x * block.along_y;
  share_operands(
      builder, contraction, tile,
      {layout_for(contraction, *roles, 0, tile), layout_for(contraction, *roles, 1, tile)}, level,
      block, is_doubled);
  return true;
}

}  // namespace texc::autoschedule
