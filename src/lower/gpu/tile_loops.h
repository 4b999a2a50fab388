#pragma once

// For passes that write loops over a thread's registers.

#include <ranges>
#include <string>
#include <vector>

#include "ir/statement.h"
#include "ir/walk.h"

namespace texc::lowering {

/// The head of a loop from 0 to a constant.
struct TileLoop {
  Expr variable;
  std::int64_t extent;
  ir::LoopKind kind = ir::LoopKind::Unrolled;

  static TileLoop of(const ir::For& loop) { return {loop.variable, loop.end->value, loop.kind}; }
  static TileLoop named(std::string name, std::int64_t extent,
                        ir::LoopKind kind = ir::LoopKind::Unrolled) {
    return {ir::make_variable(std::move(name), ir::Variable::Kind::Axis), extent, kind};
  }
  Axis axis() const { return {variable, ir::make_index(0), ir::make_index(extent)}; }
};

/// Outermost first.
using TileLoops = std::vector<TileLoop>;

inline TileLoops operator+(TileLoops outer, const TileLoops& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

inline TileLoops loops_used(TileLoops loops, const Expr& e) {
  std::erase_if(loops, [&](const TileLoop& loop) { return !ir::uses(e, loop.variable); });
  return loops;
}

inline ir::Block within(const TileLoops& loops, ir::Block body) {
  for (const auto& [variable, extent, kind] : std::views::reverse(loops)) {
    body = ir::block_of(
        ir::For{variable, ir::make_index(0), ir::make_index(extent), kind, std::move(body)});
  }
  return body;
}

/// Allocates a register for each step of `loops`, and returns that of the present step.
inline Expr declare_registers(const std::string& name, DType dtype, const TileLoops& loops,
                              ir::Block& block) {
  std::vector<Expr> shape;
  std::vector<Expr> indices;
  for (const TileLoop& loop : loops) {
    shape.push_back(ir::make_index(loop.extent));
    indices.push_back(loop.variable);
  }
  const ir::BufferPtr buffer =
      ir::make_buffer(name, dtype, std::move(shape), ir::Buffer::Kind::Register);
  block.emplace_back(ir::Allocate{buffer});
  return ir::make_load(buffer, std::move(indices));
}

}  // namespace texc::lowering
