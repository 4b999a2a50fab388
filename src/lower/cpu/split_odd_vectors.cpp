#include <algorithm>
#include <bit>

#include "ir/walk.h"
#include "lower/cpu/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

bool uses_registers(const Block& block) {
  return std::ranges::any_of(collect(expressions_in(block), Op::Load), [](const Expr& load) {
    return buffer_of(load)->kind == Buffer::Kind::Register;
  });
}

For piece_of(const For& loop, std::int64_t first, std::int64_t lanes) {
  const Expr lane = make_variable(name_of(loop.variable), Variable::Kind::Axis);
  For piece{lane, loop.begin, make_index(lanes), LoopKind::Vector, loop.body};
  transform_expressions(piece.body, Substituter(Substitution{{loop.variable, lane + first}}));
  return piece;
}

}  // namespace

void split_odd_vectors(Block& block) {
  Block out;
  for (Statement& statement : block) {
    for_each_block(statement, split_odd_vectors);
    const auto* loop = statement.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Vector ||
        std::has_single_bit(static_cast<std::uint64_t>(loop->end->value)) ||
        !uses_registers(loop->body)) {
      out.push_back(std::move(statement));
      continue;
    }
    for (std::int64_t first = 0, lanes = 0; first < loop->end->value; first += lanes) {
      lanes = static_cast<std::int64_t>(
          std::bit_floor(static_cast<std::uint64_t>(loop->end->value - first)));
      out.emplace_back(piece_of(*loop, first, lanes));
    }
  }
  block = std::move(out);
}

}  // namespace texc::lowering
