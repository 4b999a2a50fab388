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
  /// Whether the nest's last vector of a row may be stored whole.
  bool has_room_for_overhang(const schedule::Nest& nest) const;

 private:
  struct Storage {
    ir::BufferPtr buffer;
    std::vector<Expr> base;
    std::vector<schedule::StorageDimension> layout;
    bool has_room;
    bool is_whole;
  };
  std::unordered_map<const ir::Buffer*, Storage> storage_;
};

}  // namespace texc::lowering
