#include "ir/vectors.h"

namespace texc::ir {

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

}  // namespace texc::ir
