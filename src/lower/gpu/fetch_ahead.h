#pragma once

// What double buffers and pipelines have in common.

#include <functional>
#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

/// The fills of one kind at a loop, which are to run for a later step than the rest of its body.
class FetchedAhead {
 public:
  /// Takes them out of the loop, with their allocations.
  FetchedAhead(ir::For& loop, ir::Fill::Kind kind);

  std::vector<ir::Fill> fills;

  /// Makes so many of each of their buffers, as one with a further dimension.
  ir::Block allocate(std::int64_t count);
  std::vector<ir::BufferPtr> buffers() const;

  ir::Block at_step(const Expr& step, ir::Block block) const;
  /// `block` with the buffers that have this number.
  ir::Block in_buffer(const Expr& number, ir::Block block) const;

 private:
  Expr counter_;
  std::vector<std::pair<ir::BufferPtr, ir::BufferPtr>> multiplied_;
};

/// Calls `rewrite` on each serial loop, inner ones first, and puts what it returns before that
/// loop.
void rewrite_serial_loops(ir::Block& block, const std::function<ir::Block(ir::For&)>& rewrite);

}  // namespace texc::lowering
