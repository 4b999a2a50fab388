//     vectorized for v in 0..12:           vectorized for v in 0..8: total[v] += X[k, v]
//       total[v] += X[k, v]         ->     vectorized for v in 0..4: total[v + 8] += X[k, v + 8]

#include <bit>

#include "lower/cpu/passes.h"
#include "lower/cpu/vector_pieces.h"
#include "lower/loops/replace_statements.h"

namespace texc::lowering {

using namespace ir;

namespace {

std::optional<Block> in_powers_of_two(const For& loop) {
  if (loop.kind != LoopKind::Vector) return std::nullopt;
  const std::int64_t width = loop.end->value;
  if (std::has_single_bit(static_cast<std::uint64_t>(width)) || !uses_registers(loop.body))
    return std::nullopt;
  Block pieces;
  for (std::int64_t first = 0, lanes = 0; first < width; first += lanes) {
    lanes = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(width - first)));
    pieces.emplace_back(piece_of(loop, make_index(first), lanes));
  }
  return pieces;
}

}  // namespace

void split_odd_vectors(Block& block) { replace_loops(block, in_powers_of_two); }

}  // namespace texc::lowering
