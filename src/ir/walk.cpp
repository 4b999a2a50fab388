#include "ir/walk.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/limits.h"

namespace texc::ir {
namespace {

using Seen = std::unordered_set<const Node*>;

void visit_once(const Expr& e, Seen& seen, const std::function<void(const Expr&)>& f) {
  if (!seen.insert(e.operator->()).second) return;
  descend(e, [&] {
    for (const Expr& operand : e->operands) visit_once(operand, seen, f);
  });
  f(e);
}

bool search(const Expr& e, const Expr& variable, Seen& seen) {
  if ((e->variable_bits & variable->variable_bits) == 0 || e->rank < variable->rank) return false;
  if (e->rank == variable->rank) return true;
  // Shallow expressions are cheaper to search again than to remember.
  if (e->depth > 4 && !seen.insert(e.operator->()).second) return false;
  const auto has_it = [&](const Expr& operand) { return search(operand, variable, seen); };
  return descend(e, [&] { return std::ranges::any_of(e->operands, has_it); });
}

}  // namespace

Expr with_operands(const Expr& e, std::vector<Expr> operands) {
  if (same(e->operands, operands)) return e;
  return make(e->op, e->type, std::move(operands), e->value, e->payload);
}

void visit(const std::vector<Expr>& roots, const std::function<void(const Expr&)>& f) {
  Seen seen;
  for (const Expr& root : roots) visit_once(root, seen, f);
}

std::vector<Expr> collect(const std::vector<Expr>& roots, Op op) {
  std::vector<Expr> found;
  visit(roots, [&](const Expr& e) {
    if (e->op == op) found.push_back(e);
  });
  return found;
}

Expr Rewriter::operator()(const Expr& e) {
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  Expr result = rule_(descend(e, [&] { return map_operands(e, *this); }));
  done_.emplace(e, result);
  return result;
}

Substituter::Substituter(Substitution values) : done_(std::move(values)) {
  for (const auto& [variable, value] : done_) variable_bits_ |= variable->variable_bits;
}

Expr Substituter::operator()(const Expr& e) {
  if ((e->variable_bits & variable_bits_) == 0) return e;
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  Expr result = descend(e, [&] { return map_operands(e, *this); });
  done_.emplace(e, result);
  return result;
}

std::vector<Expr> Substituter::operator()(std::vector<Expr> list) {
  for (Expr& e : list) e = (*this)(e);
  return list;
}

Substitution bind(const std::vector<Expr>& variables, const std::vector<Expr>& values) {
  ensure(variables.size() == values.size(), "each variable needs one value");
  Substitution result;
  for (std::size_t i = 0; i < variables.size(); ++i) result.emplace(variables[i], values[i]);
  return result;
}

bool uses(const Expr& e, const Expr& variable) {
  Seen seen;
  return search(e, variable, seen);
}

bool uses_any(const Expr& e, const std::vector<Expr>& variables) {
  return std::ranges::any_of(variables, [&](const Expr& variable) { return uses(e, variable); });
}

int position(const std::vector<Expr>& list, const Expr& e) {
  const auto found = std::ranges::find_if(list, [&](const Expr& item) { return item.same_as(e); });
  return found == list.end() ? -1 : static_cast<int>(found - list.begin());
}

std::vector<Expr> conjuncts(const Expr& condition) {
  std::vector<Expr> parts;
  ExprSet seen;
  std::vector<Expr> pending{condition};
  while (!pending.empty()) {
    const Expr e = std::move(pending.back());
    pending.pop_back();
    if (is_const(e, 1) || !seen.insert(e).second) continue;
    if (e->op == Op::And) {
      pending.insert(pending.end(), e->operands.rbegin(), e->operands.rend());
    } else {
      parts.push_back(e);
    }
  }
  return parts;
}

Expr conjunction(const std::vector<Expr>& conditions) {
  Expr result = true;
  for (const Expr& condition : conditions) {
    if (is_const(condition, 1)) continue;
    result = is_const(result, 1) ? condition : make(Op::And, condition->type, {result, condition});
  }
  return result;
}

}  // namespace texc::ir
