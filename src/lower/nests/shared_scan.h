#pragma once

#include <functional>

#include "lower/nests/loop_nest.h"
#include "lower/nests/thread_block.h"

namespace texc::lowering {

/// A scan along whose axis some loop is bound to a GPU's threads or blocks.
struct SharedScan {
  /// What a run of the nest's loops does around a body.
  enum class Walk : std::uint8_t {
    Bare,
    Guarded,   ///< It stops at the edges.
    Producing  ///< It also computes the nests that are attached to it.
  };
  const LoopNest& loops;
  const ThreadBlock& threads;
  std::function<Expr(const Expr&)> in_storage;
  std::function<ir::Block(std::size_t from, std::size_t to, Walk, ir::Block)> wrap;

  /// The loops from `first`, the outermost along the axis. Memory for the blocks goes in `on_host`.
  ir::Block build(std::size_t first, ir::Block& on_host) const;
};

}  // namespace texc::lowering
