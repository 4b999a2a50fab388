#pragma once

// A *warp tile* is a matrix that the 32 threads of a warp hold in their registers, in the layout
// that tensor cores give their results. The threads form 8 groups of 4, and each 8 x 8 square of
// the tile is dealt out as follows:
//
//              columns 0, 1    2, 3        4, 5        6, 7
//     row 0    thread 0        thread 1    thread 2    thread 3        group 0
//     row 1    thread 4        thread 5    thread 6    thread 7        group 1
//     ...      pair 0          pair 1      pair 2      pair 3
//
// A row is thus within one group, and two shuffles reduce it. Tensor cores take their left factor
// in the same layout, so one product's result can be the next one's factor without moving.

#include "ir/statement.h"
#include "ir/target.h"

namespace texc::lowering {

struct WarpLanes {
  static constexpr std::int64_t square = 8;
  static constexpr std::int64_t pairs = 4;

  Expr lane;  ///< The thread's number in its warp.
  Expr group = ir::make_variable("lane_row", ir::Variable::Kind::Axis);
  Expr pair = ir::make_variable("lane_pair", ir::Variable::Kind::Axis);
  /// The counter of each loop over the two columns of a pair.
  Expr in_pair = ir::make_variable("in_pair", ir::Variable::Kind::Axis);

  /// This thread's row, and one of its two columns, in the square that has this number.
  Expr row(const Expr& number) const { return number * square + group; }
  Expr column(const Expr& number, const Expr& which) const {
    return number * square + pair * 2 + which;
  }
};

/// Replaces each product that `tensorize` marks with the GPU's instructions. Indices into warp
/// tiles stay those of the whole tile.
void use_tensor_cores(ir::Launch& launch, const WarpLanes& lanes, const ir::Gpu& gpu);

/// Gives each thread its share of the loops and the buffers of warp tiles.
void distribute_tiles(ir::Launch& launch, const WarpLanes& lanes);

}  // namespace texc::lowering
