#pragma once

// What the passes that cut vector loops share.

#include <algorithm>

#include "ir/statement.h"
#include "ir/walk.h"

namespace texc::lowering {

inline bool uses_registers(const ir::Block& block) {
  return std::ranges::any_of(
      ir::collect(ir::expressions_in(block), ir::Op::Load),
      [](const Expr& load) { return ir::buffer_of(load)->kind == ir::Buffer::Kind::Register; });
}

/// The vector loop over some of the lanes of another.
inline ir::For piece_of(const ir::For& loop, const Expr& first, std::int64_t lanes) {
  const Expr lane = ir::make_variable(ir::name_of(loop.variable), ir::Variable::Kind::Axis);
  ir::For piece{lane, loop.begin, ir::make_index(lanes), ir::LoopKind::Vector, loop.body};
  ir::transform_expressions(piece.body,
                            ir::Substituter(ir::Substitution{{loop.variable, lane + first}}));
  return piece;
}

}  // namespace texc::lowering
