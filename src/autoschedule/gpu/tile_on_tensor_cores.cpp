//     for each tile of C:                        blockIdx.x
//       for each warp's part of it:              threadIdx.y
//         for k_outer:
//           copy a box of A and one of B to shared memory, a few steps ahead
//           for i, j, k_inner:                   tensorized
//
// A warp's part is made of *fragments* of 16 rows or columns. The *depth* is the reduce dimension
// that tensor cores sum over. Any other, such as a convolution's window, stays a loop.

#include <algorithm>
#include <array>

#include "autoschedule/gpu/contraction.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/product.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t side = Gpu::fragment_side;
/// A window of up to 3 x 3 is within one box.
constexpr std::int64_t largest_window = 9;
/// Larger boxes are not fetched through registers.
constexpr std::int64_t most_bytes_in_flight = 64;
/// So many rows of blocks run together, so that what they read stays in the L2 cache.
constexpr std::int64_t rows_of_blocks = 8;

/// Warps, and fragments for each of them, along the rows and the columns.
struct Shape {
  std::array<std::int64_t, 2> warps;
  std::array<std::int64_t, 2> fragments;
};
/// The more a block has, the more it reuses. But eight warps leave no room for a second block, so
/// only tuning takes those.
constexpr auto shapes = std::to_array<Shape>({{{2, 2}, {4, 4}},
                                              {{2, 4}, {4, 4}},
                                              {{4, 2}, {4, 4}},
                                              {{2, 4}, {4, 2}},
                                              {{2, 2}, {4, 2}},
                                              {{2, 2}, {2, 4}},
                                              {{2, 2}, {2, 2}},
                                              {{4, 1}, {2, 1}},
                                              {{1, 4}, {1, 2}},
                                              {{2, 2}, {1, 1}},
                                              {{2, 1}, {1, 1}},
                                              {{1, 2}, {1, 1}},
                                              {{1, 1}, {1, 1}}});

/// The dimensions that make one factor's side of the result.
struct Side {
  std::size_t operand;
  std::size_t own;
  /// Where `own` is short, as an image's rows are, further fragments lie along this one.
  std::optional<std::size_t> second;
};

class TensorCoreTiler {
 public:
  TensorCoreTiler(ScheduleBuilder& builder, const Contraction& contraction, DType factor)
      : builder_(builder),
        nest_(builder.plan()[contraction.id]),
        contraction_(contraction),
        analysis_(contraction.analysis),
        bytes_(bytes_of(factor)),
        slice_(slice_length(factor)) {}

  bool run() {
    if (!find_roles()) return false;
    const std::vector<Shape> candidates = possible_shapes();
    if (candidates.empty()) return false;
    write(candidates[choose_in_order(builder_, contraction_.id, "the warps", candidates.size())]);
    return true;
  }

 private:
  const Dimension& dimension(std::size_t d) const { return analysis_.dimensions[d]; }
  const Access& access(std::size_t operand) const { return contraction_.operands[operand].access; }

  /// The position of the operand's one index that moves with a dimension.
  std::optional<std::size_t> index_along(std::size_t operand, std::size_t d) const {
    const std::vector<Expr>& indices = access(operand).load->operands;
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const std::int64_t step = Linear::of(indices[i]).coefficient_of(dimension(d).axis);
      if (step == 0) continue;
      if (found || step < 0 || (step > 1 && !analysis_.is_pure(d))) return std::nullopt;
      found = i;
    }
    return found;
  }

  template <typename Predicate>
  std::optional<std::size_t> longest(Predicate suits) const {
    std::optional<std::size_t> best;
    for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
      if (suits(d) && (!best || dimension(d).extent >= dimension(*best).extent)) best = d;
    }
    return best;
  }

  bool find_roles() {
    const std::optional<std::size_t> depth = longest([&](std::size_t d) {
      return !analysis_.is_pure(d) && 2 * dimension(d).extent >= slice_ && index_along(0, d) &&
             index_along(1, d);
    });
    if (!depth) return false;
    depth_ = *depth;
    const Expr on_terms = conjunction(SumConditions(builder_.plan(), contraction_.id).on_terms);
    for (const std::size_t i : {0, 1}) {
      const auto is_own = [&](std::size_t d) {
        return contraction_.is_tiled(d) && !access(1 - i).moves(d) && index_along(i, d) &&
               index_along(i, d) != index_along(i, depth_) && !uses(on_terms, dimension(d).axis);
      };
      const auto suits = [&](std::size_t d) {
        return is_own(d) && contraction_.suits_period(d, side);
      };
      std::optional<std::size_t> own = longest([&](std::size_t d) {
        return suits(d) && analysis_.write.steps[d] == Step::Next &&
               4 * dimension(d).extent >= side;
      });
      if (!own) own = longest(suits);
      if (!own || 4 * dimension(*own).extent < side) return false;
      sides_[i] = {i, *own, longest([&](std::size_t d) {
                     return d != *own && is_own(d) && dimension(d).period == 0 &&
                            index_along(i, d) != index_along(i, *own);
                   })};
    }
    // Columns are stored in pairs, and their factor must be just a load.
    const std::array<Expr, 2> factors = summed_factors(nest_).value();
    const auto suits_columns = [&](const Side& each) {
      const Expr& load = access(each.operand).load;
      const bool is_factor = position({factors[0], factors[1]}, load) >= 0 && !load->needs_guard;
      return std::tuple(is_factor, analysis_.write.steps[each.own] == Step::Next, each.own);
    };
    std::ranges::sort(sides_, {}, suits_columns);
    return std::get<0>(suits_columns(sides_[1]));
  }

  std::vector<std::int64_t> tile_for(const Shape& shape) const {
    std::vector<std::int64_t> tile(analysis_.dimensions.size(), 1);
    for (const std::size_t i : {0, 1}) {
      const auto& [operand, own, second] = sides_[i];
      const std::int64_t wanted = shape.warps[i] * shape.fragments[i];
      const std::int64_t needed = ceil_div(dimension(own).extent, side);
      const std::int64_t along =
          second ? power_of_two_for(static_cast<double>(needed), wanted) : wanted;
      tile[own] = along * side;
      if (second) tile[*second] = wanted / along;
    }
    std::int64_t window = 1;
    for (std::size_t d = tile.size(); !analysis_.is_pure(--d);) {
      if (d != depth_ && dimension(d).is_fixed && window * dimension(d).extent <= largest_window)
        window *= tile[d] = dimension(d).extent;
    }
    // A deeper box needs fewer barriers, so long as three of them leave room for another block.
    tile[depth_] = slice_ * power_of_two_for(
                                static_cast<double>(ceil_div(dimension(depth_).extent, slice_)), 4);
    const std::int64_t least = window > 1 ? slice_ : 2 * slice_;
    while (tile[depth_] > least && (!is_asynchronous() || window > 1 ||
                                    pipeline_stages(builder_, contraction_.shared_bytes(tile)) < 3))
      tile[depth_] /= 2;
    return tile;
  }

  bool is_asynchronous() const { return gpu_of(builder_).copies_asynchronously(); }

  /// Those that waste little past the edges. First comes the largest that leaves a block for each
  /// multiprocessor.
  std::vector<Shape> possible_shapes() const {
    const Gpu& gpu = gpu_of(builder_);
    std::vector<Shape> possible;
    std::size_t best = 0;
    bool is_settled = false;
    for (const Shape& shape : shapes) {
      const std::vector<std::int64_t> tile = tile_for(shape);
      const auto wastes = [&](std::size_t d, std::int64_t unit) {
        const std::int64_t extent = dimension(d).extent;
        return 3 * round_up(extent, tile[d]) > 4 * round_up(extent, unit) ||
               !contraction_.suits_period(d, tile[d]);
      };
      const auto is_wasteful = [&](const Side& each) {
        return wastes(each.own, side) || (each.second && wastes(*each.second, 1));
      };
      if (std::ranges::any_of(sides_, is_wasteful) ||
          !boxes_fit(gpu, 2, contraction_.shared_bytes(tile)))
        continue;
      possible.push_back(shape);
      if (is_settled || shape.warps[0] * shape.warps[1] > tensor_core_warps) continue;
      best = possible.size() - 1;
      is_settled = shape.fragments[0] * shape.fragments[1] == 1 ||
                   contraction_.blocks(tile) >= gpu.multiprocessors;
    }
    if (!possible.empty()) std::swap(possible.front(), possible[best]);
    return possible;
  }

  /// A box keeps the order of its tensor if tensor cores can read that, and otherwise has the depth
  /// last.
  BoxLayout layout_for(const Side& each, const std::vector<std::int64_t>& tile) const {
    const Access& read = access(each.operand);
    const Expr& own = dimension(each.own).axis;
    const Expr& depth = dimension(depth_).axis;
    const bool slides =
        box_of(read.load, contraction_.by_axis(
                              tile))[index_along(each.operand, each.own).value()] != tile[each.own];
    BoxLayout layout{.innermost = {own, depth}, .needs_vectors = true};
    // A window shifts by rows, which a swizzle would make into addresses of their own.
    if (slides) {
      layout.padding = Gpu::vector_bytes / bytes_;
    } else if (read.steps[each.own] == Step::Next && bytes_ > 1) {
      layout.innermost = {depth, own};
      // Words that lie across the depth are loaded one by one: half a fragment from each of four
      // rows.
      if (bytes_ == Gpu::bank_bytes) layout.padding = side / 2;
    }
    layout.is_swizzled = layout.padding == 0;
    return layout;
  }

  Loops order_blocks(Loops blocks, const std::vector<std::int64_t>& tile) {
    const auto count = [&](std::size_t d) { return ceil_div(dimension(d).extent, tile[d]); };
    const auto [outer, inner] = std::minmax(sides_[0].own, sides_[1].own);
    if (dimension(outer).is_fixed && count(outer) % rows_of_blocks == 0 &&
        count(inner) > rows_of_blocks)
      blocks.push_back(split_off(builder_, blocks[outer], rows_of_blocks, "together"));
    return blocks;
  }

  void write(const Shape& shape) {
    const std::vector<std::int64_t> tile = tile_for(shape);
    builder_.explain("{} runs on tensor cores, in blocks of {} x {} x {}.", nest_.name,
                     shape.warps[0] * shape.fragments[0] * side,
                     shape.warps[1] * shape.fragments[1] * side, tile[depth_]);
    Loops blocks = loops_of(analysis_, Role::Pure);
    Loops warps;
    Loops unrolled;
    Loops product;
    for (const std::size_t i : {0, 1}) {
      const auto& [operand, own, second] = sides_[i];
      const std::int64_t along = std::min(tile[own] / side, shape.fragments[i]);
      LoopId within = split_off(builder_, blocks[own], tile[own], "warp");
      product.push_back(split_off(builder_, within, along * side, "element"));
      warps.push_back(within);
      if (!second || tile[*second] == 1) continue;
      within = split_off(builder_, blocks[*second], tile[*second], "warp");
      unrolled = joined({unrolled, split_off_tile(builder_, within, shape.fragments[i] / along,
                                                  LoopKind::Unrolled)});
      warps.push_back(within);
    }
    Loops outer;
    Loops window;
    for (std::size_t d = nest_.axes.size(); d < tile.size(); ++d) {
      if (d != depth_) (tile[d] > 1 ? window : outer).push_back(dimension(d).loops.front());
    }
    LoopId level = dimension(depth_).loops.front();
    product.push_back(split_off(builder_, level, tile[depth_], "inner"));
    for (const LoopId& loop : window) builder_.apply<unroll>(loop);
    blocks = order_blocks(blocks, tile);
    builder_.reorder(joined({blocks, warps, outer, {level}, window, unrolled, product}));
    builder_.apply<bind_loop>(builder_.fuse(blocks, "block"), LoopKind::BlockX);
    builder_.apply<bind_loop>(builder_.fuse(warps, "warp"), LoopKind::ThreadY);
    builder_.apply<tensorize>(product.front(), Instruction{});

    std::vector<BoxLayout> layouts(2);
    for (const Side& each : sides_) layouts[each.operand] = layout_for(each, tile);
    const BlockShape block{Gpu::warp, shape.warps[0] * shape.warps[1]};
    const std::int64_t bytes = contraction_.shared_bytes(tile);
    const std::vector<NestId> copies =
        share_operands(builder_, contraction_, tile, layouts, level, block);
    const auto is_plain = [&](NestId copy) { return suits_pipeline(builder_, copy); };
    const bool fits_registers = bytes <= most_bytes_in_flight * block.along_x * block.along_y;
    const bool is_pipelined =
        std::ranges::all_of(copies, is_plain) || (!fits_registers && is_asynchronous());
    const std::int64_t stages = is_pipelined ? choose_stages(builder_, contraction_.id, bytes,
                                                             pipeline_stages(builder_, bytes))
                                             : 0;
    for (const NestId copy : copies) {
      if (is_pipelined) builder_.apply<pipeline>(copy, stages);
      if (!is_pipelined && fits_registers) builder_.apply<double_buffer>(copy);
    }
  }

  ScheduleBuilder& builder_;
  const Nest& nest_;
  const Contraction& contraction_;
  const AccessAnalysis& analysis_;
  std::int64_t bytes_;  ///< Of a factor's element.
  std::int64_t slice_;
  std::size_t depth_ = 0;
  std::array<Side, 2> sides_{};  ///< The rows, then the columns.
};

}  // namespace

bool tile_on_tensor_cores(ScheduleBuilder& builder, const Contraction& contraction) {
  const MatrixInstruction* instruction =
      matrix_instruction_for(builder.plan()[contraction.id], gpu_of(builder));
  return instruction != nullptr && contraction.operands.size() == 2 &&
         TensorCoreTiler(builder, contraction, instruction->left).run();
}

}  // namespace texc::autoschedule
