#pragma once

// What double buffers and pipelines have in common.

#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

/// The fills of one kind at a loop, which are to run for a later step than the rest of its body.
class FetchedAhead {
 public:
  /// Takes them out of the loop, with their allocations.
  FetchedAhead(ir::For& loop, ir::Fill::Kind kind);

  std::vector<ir::Fill> fills;

  /// Replaces each of their buffers with one that has `count` copies along a new first dimension.
  ir::Block allocate(std::int64_t count);
  std::vector<ir::BufferPtr> buffers() const;

  /// `block` as it would be in another step of the loop.
  ir::Block at_step(const Expr& step, ir::Block block) const;
  /// `block` with each access to one of those buffers going to the copy that has this number.
  ir::Block in_buffer(const Expr& number, ir::Block block) const;

 private:
  Expr counter_;
  std::vector<std::pair<ir::BufferPtr, ir::BufferPtr>> multiplied_;  ///< The old and the new.
};

}  // namespace texc::lowering
