#include "schedule/primitives/movable_parts.h"

#include <utility>

#include "schedule/cost.h"

namespace texc::schedule {

using namespace ir;

std::vector<Expr> largest_parts(const std::vector<Expr>& expressions,
                                const std::function<bool(const Expr&)>& suits) {
  std::vector<Expr> parts;
  ExprSet seen;
  const std::function<void(const Expr&, bool)> search = [&](const Expr& e, bool is_term) {
    if (e->op == Op::Load || (e->is_index && !e->reads_memory) || !seen.insert(e).second) return;
    // A product stays beside the other terms of its sum, so that equal ones still cancel.
    const bool may_move = !e->is_index && !e->needs_guard && e.dtype() != Bool &&
                          !(is_term && e->op == Op::Mul) && suits(e);
    if (!may_move) {
      for (const Expr& operand : e->operands) search(operand, e->op == Op::Add || e->op == Op::Sub);
    } else if (instruction_count({e}) > std::ssize(collect({e}, Op::Load))) {
      parts.push_back(e);
    }
  };
  for (const Expr& e : expressions) search(e, false);
  return parts;
}

PartReplacer::PartReplacer(const std::vector<Expr>& parts, const std::vector<Expr>& loads)
    : done_(ir::bind(parts, loads)) {}

Expr PartReplacer::operator()(const Expr& e) {
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  Expr result = map_operands(e, *this);
  return done_[e] = std::move(result);
}

}  // namespace texc::schedule
