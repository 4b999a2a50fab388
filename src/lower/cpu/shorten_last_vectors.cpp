// A vector of several registers is mostly empty at the end of a row, yet under a mask each of them
// is loaded, computed and stored. A loop over single registers does less, in less code:
//
//     vectorized for v in 0..32:          for r in 0..left // 8:
//       if v < left:                ->      vectorized for v in 0..8: Y[r * 8 + v] = ...
//         Y[v] = ...                      vectorized for v in 0..8:
//                                           if v < left % 8: Y[left // 8 * 8 + v] = ...

#include <optional>

#include "ir/linear.h"
#include "ir/simplify.h"
#include "lower/cpu/passes.h"
#include "lower/cpu/vector_pieces.h"
#include "lower/loops/replace_statements.h"
#include "schedule/guarded.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// How many of the widest elements that the lanes load or store fill a register.
std::int64_t lanes_of_register(const For& loop, const Target& target) {
  std::size_t widest = 1;
  for (const Expr& access : collect(expressions_in(loop.body), Op::Load)) {
    if (uses(access, loop.variable)) widest = std::max(widest, size_of(access.dtype()));
  }
  return target.vector_bytes / static_cast<std::int64_t>(widest);
}

std::optional<Block> shortened(const For& loop, const Target& target) {
  const If* guard =
      loop.kind == LoopKind::Vector && loop.body.size() == 1 ? loop.body.front().as<If>() : nullptr;
  // Accumulators would leave their registers if a variable chose among them.
  if (guard == nullptr || guard->kind != If::Kind::Edge || uses_registers(loop.body))
    return std::nullopt;
  // A vector that meets a border is mostly full, and its registers share the choice of what to
  // load.
  if (std::ranges::any_of(collect(expressions_in(loop.body), Op::Select), schedule::guards_reads))
    return std::nullopt;
  const std::optional<Boundary> end = boundary_of(guard->condition, loop.variable);
  const std::int64_t lanes = lanes_of_register(loop, target);
  if (!end || !end->holds_before || loop.end->value <= lanes) return std::nullopt;
  const Expr left = simplify(clamp(end->step, 0, loop.end));
  if (is_const(left)) return std::nullopt;

  const For unguarded{loop.variable, loop.begin, loop.end, loop.kind, guard->body};
  const Expr full = floordiv(left, lanes);
  const Expr number = make_variable(name_of(loop.variable) + "_register", Variable::Kind::Axis);
  For last = piece_of(unguarded, full * lanes, lanes);
  last.body = block_of(If{last.variable < left % lanes, If::Kind::Edge, std::move(last.body)});
  return Block{For{number, loop.begin, full, LoopKind::Serial,
                   block_of(piece_of(unguarded, number * lanes, lanes))},
               std::move(last)};
}

}  // namespace

void shorten_last_vectors(Block& block, const Target& target) {
  replace_loops(block, [&](const For& loop) { return shortened(loop, target); });
}

}  // namespace texc::lowering
