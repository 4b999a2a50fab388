#pragma once

#include <unordered_map>
#include <vector>

#include "ir/target.h"
#include "lower/nests/infer_regions.h"

namespace texc::lowering {

/// Where each nest's elements are kept: scratch results get buffers of just their region, in their
/// layout.
class StorageMap {
 public:
  StorageMap(const schedule::Plan& plan, const LoopNests& loops, const ir::Target& target);

  /// The buffer that stands for one of the plan's.
  ir::BufferPtr buffer(const ir::BufferPtr& planned) const;
  /// A load of one of the plan's buffers as a load of what stands for it.
  Expr place(const Expr& load) const;
  /// Whether the buffer exists whole, outside all loops.
  bool is_whole(const ir::BufferPtr& planned) const;
  /// What to allocate before a nest's loops. On a GPU, that of a root is the device's own memory.
  const std::vector<ir::BufferPtr>& allocated_for(schedule::NestId id) const;
  /// What to allocate before a recurrence's loops over time.
  const std::vector<ir::BufferPtr>& allocated_for_block(schedule::NestId id) const;
  /// Whether the nest's last vector of a row may be stored whole.
  bool has_room_for_overhang(const schedule::Nest& nest) const;

 private:
  struct Storage {
    ir::BufferPtr buffer;
    std::vector<Expr> base;
    std::vector<schedule::StorageDimension> layout;
    bool has_room;  ///< For the last vector of a row to be stored whole.
    bool is_whole;
    /// Along one axis, so many indices take turns, unless this is 0.
    std::int64_t window = 0;
    std::size_t folded_axis = 0;
  };
  using Allocations = std::unordered_map<schedule::NestId, std::vector<ir::BufferPtr>>;

  void add_results(schedule::NestId id);
  void add_kept(schedule::NestId recurrence, std::size_t member);
  /// Fills in the layout for a box of the nest's elements, and returns the shape of its buffer.
  std::vector<Expr> lay_out(schedule::NestId id, const std::vector<Expr>& capacity,
                            const std::vector<schedule::NestId>& readers, Storage& storage) const;
  /// Rounds rows up to whole vectors, and moves apart those that would share a set of the cache.
  void pad_rows(schedule::NestId id, const std::vector<schedule::NestId>& readers, Storage& storage,
                std::vector<Expr>& shape) const;

  const schedule::Plan& plan_;
  const LoopNests& loops_;
  const ir::Target& target_;
  Allocations before_nests_;
  Allocations before_steps_;
  std::unordered_map<const ir::Buffer*, Storage> storage_;
};

}  // namespace texc::lowering
