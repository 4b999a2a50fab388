#include "ir/mask_conditions.h"

#include <algorithm>

#include "ir/linear.h"
#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// With larger coefficients it is a hash, whose arithmetic may wrap.
constexpr std::uint64_t largest_coefficient = 1U << 30;
/// A longer condition is left whole, since its parts may be shared many times over.
constexpr int deepest_condition = 16;
/// Likewise an index with more nodes than this, as `Linear::of` reads a shared part at each use.
constexpr int most_index_nodes = 1024;

/// Takes one from `room` for each use of a node, and stops once none is left.
bool fits_in(int& room, const Expr& e) {
  if (--room < 0) return false;
  return std::ranges::all_of(e->operands, [&](const Expr& x) { return fits_in(room, x); });
}

bool is_tame_index(const Expr& e) {
  int room = most_index_nodes;
  return e->is_index && !e->reads_memory && !e->reduces && !e->needs_guard && fits_in(room, e) &&
         Linear::of(e).magnitude() <= largest_coefficient;
}

Expr negation(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  if (e->op == Op::Ne) return make(Op::Eq, Bool, in);
  if ((e->op != Op::Lt && e->op != Op::Le) || in[0].dtype() != Int64) return !e;
  return make(e->op == Op::Lt ? Op::Le : Op::Lt, Bool, {in[1], in[0]});
}

/// The two inequalities that `e` stands for, if it is an equation or bounds a distance.
std::vector<Expr> as_inequalities(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  if (e->op == Op::Eq && in[0].dtype() == Int64 && !is_phase(e))
    return {in[0] <= in[1], in[1] <= in[0]};
  if ((e->op != Op::Lt && e->op != Op::Le) || in[0]->op != Op::Abs || in[0].dtype() != Int64)
    return {e};
  const Expr& difference = in[0]->operands[0];
  return {make(e->op, Bool, {difference, in[1]}), make(e->op, Bool, {0 - difference, in[1]})};
}

void add_parts(const Expr& e, bool holds, std::vector<Expr>& parts) {
  if (e->op == Op::Not) return add_parts(e->operands[0], !holds, parts);
  if (e->op == (holds ? Op::And : Op::Or) && e->depth <= deepest_condition) {
    for (const Expr& operand : e->operands) add_parts(operand, holds, parts);
    return;
  }
  const Expr part = holds ? e : negation(e);
  if (const std::vector<Expr> both = as_inequalities(part); is_mask(both.front())) {
    parts.insert(parts.end(), both.begin(), both.end());
  } else if (!is_const(part, 1)) {
    parts.push_back(part);
  }
}

}  // namespace

std::vector<Expr> simple_conditions(const Expr& condition) {
  std::vector<Expr> parts;
  add_parts(condition, true, parts);
  return parts;
}

bool is_mask(const Expr& condition) {
  return (condition->op == Op::Lt || condition->op == Op::Le) &&
         is_tame_index(condition->operands[0]) && is_tame_index(condition->operands[1]) &&
         free_variables(condition).size() > 1;
}

bool is_phase(const Expr& condition) {
  if (condition->op != Op::Eq || !is_const(condition->operands[1], 0)) return false;
  const Expr& remainder = condition->operands[0];
  return remainder->op == Op::Mod && is_tame_index(remainder->operands[0]) &&
         is_const(remainder->operands[1]) && remainder->operands[1]->value > 1;
}

}  // namespace texc::ir
