#pragma once

// How a block copies its operands to shared memory. A *box* is the part of an operand that the
// block reads in one step, such as 128 rows by 16 columns of a matrix.

#include <vector>

#include "autoschedule/gpu/mapping.h"

namespace texc::autoschedule {

/// The steps that a block takes along each axis. Any other has one.
using BlockTile = ir::ExprMap<std::int64_t>;

/// How far a load reaches along each of its dimensions within a tile. Terms of its indices that are
/// not axes must stand still there.
std::vector<std::int64_t> box_of(const Expr& load, const BlockTile& tile);
bool has_linear_indices(const Expr& load);

/// The block's threads, which copy a box together.
struct BlockShape {
  std::int64_t along_x;
  std::int64_t along_y = 1;
};

/// How a box is stored.
struct BoxLayout {
  /// The reader's axes that come last in it, in order.
  std::vector<Expr> innermost = {};
  std::int64_t padding = 0;
  bool is_swizzled = false;
  /// Tensor cores would wait for a box that cannot be copied as it is, in vectors. Its tensor is
  /// then rearranged first.
  bool needs_vectors = false;
};

struct SharedOperand {
  NestId reader;
  Expr load;
  /// An axis that tells it from the reader's other loads of its buffer, if there are any.
  Expr marker;
  BoxLayout layout;
  double copies = 1;  ///< How many blocks copy each element.
};

/// Nothing if the load cannot be told from the nest's other reads of its buffer.
std::optional<Expr> marker_for(const schedule::Plan& plan, NestId id, const Expr& load);

/// Makes the reader read a box that the block copies at `level`. Returns the nest of the copy.
NestId share_operand(ScheduleBuilder& builder, const SharedOperand& operand, const BlockTile& tile,
                     const LoopId& level, BlockShape block);

/// Whether the GPU can carry out the copy while its threads go on.
bool suits_pipeline(const ScheduleBuilder& builder, NestId copy);

}  // namespace texc::autoschedule
