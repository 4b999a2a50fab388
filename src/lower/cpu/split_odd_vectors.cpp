#include <bit>

#include "lower/cpu/passes.h"
#include "lower/cpu/vector_pieces.h"

namespace texc::lowering {

using namespace ir;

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
      out.emplace_back(piece_of(*loop, make_index(first), lanes));
    }
  }
  block = std::move(out);
}

}  // namespace texc::lowering
