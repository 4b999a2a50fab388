#include "ir/vectors.h"

#include "ir/linear.h"
#include "texc/maths.h"

namespace texc::ir {

Expr leading_lanes(const Expr& mask) {
  if (mask->op != Op::Lt) return {};
  const Expr& numbers = mask->operands[0];
  const Expr& count = mask->operands[1];
  if (numbers->op != Op::Ramp || !is_const(numbers->operands[0], 0) ||
      !is_const(numbers->operands[1], 1))
    return {};
  if (is_const(count)) return make_index(count->value);
  return count->op == Op::Broadcast ? cast(count->operands[0], Int64) : Expr();
}

Expr make_broadcast(const Expr& e, int lanes) {
  if (e->type.lanes == lanes) return e;
  const Type type(e.dtype(), lanes);
  return is_const(e) ? make(Op::Const, type, {}, e->value) : make(Op::Broadcast, type, {e});
}

Expr make_ramp(const Expr& base, const Expr& stride, int lanes) {
  return make(Op::Ramp, {base.dtype(), lanes}, {base, stride});
}

Expr make_shuffle(std::vector<Expr> vectors, std::vector<int> picks) {
  const Type type(vectors.front().dtype(), static_cast<int>(picks.size()));
  return make(Op::Shuffle, type, std::move(vectors), 0,
              std::make_shared<const std::vector<int>>(std::move(picks)));
}

std::vector<int> lane_range(int first, int count, int step) {
  std::vector<int> lanes(count);
  for (int i = 0; i < count; ++i) lanes[i] = first + i * step;
  return lanes;
}

Expr concatenate(std::vector<Expr> vectors) {
  for (; vectors.size() > 1; vectors.resize(vectors.size() / 2)) {
    const std::vector<int> both = lane_range(0, 2 * vectors.front()->type.lanes);
    for (std::size_t i = 0; i < vectors.size() / 2; ++i) {
      vectors[i] = make_shuffle({vectors[2 * i], vectors[2 * i + 1]}, both);
    }
  }
  return vectors.front();
}

std::vector<Expr> lane_offsets(const Expr& load) {
  const Expr& ramp = load->operands[0];
  if (ramp->op != Op::Ramp) return {};
  const bool is_masked = load->operands.size() > 1;
  // Under a guard's mask some lane runs, but not always under that of a choice.
  const Expr running = is_masked && !load->needs_guard ? leading_lanes(load->operands[1]) : Expr();
  if (is_masked && !running.defined()) return {};

  const Linear base = Linear::of(ramp->operands[0]);
  const Expr& stride = ramp->operands[1];
  std::vector<Expr> offsets;
  for (int lane = 0; lane < load->type.lanes; ++lane) {
    const Linear step = is_masked && lane > 0 ? Linear::atom(stride * minimum(running - 1, lane))
                                              : Linear::of(stride) * lane;
    offsets.push_back((base + step).expr());
  }
  return offsets;
}

}  // namespace texc::ir
