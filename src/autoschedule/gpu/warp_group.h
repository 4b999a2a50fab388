#pragma once

// The stages of attention, or of its gradient, that run in one launch without storing a score. Each
// warp takes some *rows*, and steps through the *keys* a few dozen at a time. In a step it computes
// its tile of scores, and all that follows from them, in its registers (lower/gpu/warp_lanes.h).

#include <optional>
#include <vector>

#include "autoschedule/gpu/shared_copies.h"

namespace texc::autoschedule {

/// How a launch divides its work.
struct WarpShape {
  std::int64_t rows;  ///< Of one warp.
  std::int64_t warps;
  std::int64_t keys;  ///< Of one step.
  std::int64_t stages;

  bool operator==(const WarpShape&) const = default;
};

/// The product whose tile a load reads at these axes, directly or through maps.
std::optional<NestId> scores_behind(const schedule::Plan& plan, const Expr& load, const Expr& row,
                                    const Expr& key);

/// Whether the nest takes an exponential, or any tile that it reads at these axes does.
bool takes_exp(const schedule::Plan& plan, NestId id, const Expr& row, const Expr& key);

class WarpGroup {
 public:
  /// A nest with the axes that its tile has. A product's remaining reduce axis is its depth.
  struct Member {
    NestId id;
    Expr row;
    Expr key;     ///< Not defined if it has just a value for each row.
    Expr column;  ///< The key, or the axis of the values that it sums over the keys.

    /// True of a tile of scores, and false of a product of those with values.
    bool columns_are_keys() const { return column.same_as(key); }
  };

  /// `steps` are nests that are the group's own already, and stay as they are.
  WarpGroup(ScheduleBuilder& builder, std::vector<NestId> steps)
      : builder_(builder), plan_(builder.plan()), steps_(std::move(steps)) {}

  /// Adds a nest, and its own copies of the scores that it reads. If that turns out to be
  /// impossible, it returns false and has spoiled the schedule, so try it on a copy first.
  bool add(const Member& member);

  /// The most rows that share their keys.
  std::int64_t rows_sharing_keys() const;
  /// Those that fit the device, the most promising first. `others` counts the sets of rows.
  std::vector<WarpShape> shapes(std::int64_t rows, double others, std::int64_t keys) const;

  /// Gives a member, whose loops over these axes may have been split, the loops of a warp tile.
  void bind_tile(const Member& loops) const;
  /// Schedules all members but `root`. What they need is copied at `per_block` or at `per_step`.
  void write(const WarpShape& shape, const LoopId& per_block, const LoopId& per_step,
             const std::optional<Member>& root = std::nullopt);

 private:
  struct Operand {
    Member reader;
    Expr load;
  };

  bool absorb_maps(const Member& member);
  bool add_producers(const Member& member);
  NestId own_copy(NestId producer, NestId reader);
  bool is_product(const Member& member) const;
  /// The axis of a product that is neither its row nor its key.
  Expr features_of(const Member& member) const;
  bool uses_tensor_cores(const Member& member) const;
  std::vector<Operand> operands_of(const Member& member) const;
  BlockTile tile_of(const Member& member, const WarpShape& shape) const;
  std::int64_t shared_bytes(const WarpShape& shape) const;
  std::int64_t registers(const WarpShape& shape) const;
  BoxLayout layout_of(const Operand& operand) const;

  ScheduleBuilder& builder_;
  const schedule::Plan& plan_;
  std::vector<NestId> steps_;
  std::vector<Member> members_;
};

}  // namespace texc::autoschedule
