#pragma once

// Walks over expressions. Each meets a shared subexpression once.

#include <functional>
#include <vector>

#include "ir/node.h"

namespace texc::ir {

using Substitution = ExprMap<Expr>;

/// `e` with other operands.
Expr with_operands(const Expr& e, std::vector<Expr> operands);

/// `e` with `f` applied to each operand.
template <typename F>
Expr map_operands(const Expr& e, F&& f) {
  if (e->operands.empty()) return e;
  std::vector<Expr> operands;
  operands.reserve(e->operands.size());
  for (const Expr& operand : e->operands) operands.push_back(f(operand));
  return with_operands(e, std::move(operands));
}

/// Calls `f` on each subexpression, operands first.
void visit(const std::vector<Expr>& roots, const std::function<void(const Expr&)>& f);

/// The subexpressions with this operation, operands first.
std::vector<Expr> collect(const std::vector<Expr>& roots, Op op);

/// Rebuilds expressions from the leaves up. The rule sees each node after its operands are
/// rewritten, and returns it or its replacement.
class Rewriter {
 public:
  explicit Rewriter(std::function<Expr(const Expr&)> rule) : rule_(std::move(rule)) {}
  Expr operator()(const Expr& e);

 private:
  std::function<Expr(const Expr&)> rule_;
  Substitution done_;
};

inline Expr rewrite(const Expr& e, std::function<Expr(const Expr&)> rule) {
  return Rewriter(std::move(rule))(e);
}

/// Replaces variables, all at once.
class Substituter {
 public:
  explicit Substituter(Substitution values);
  Expr operator()(const Expr& e);
  std::vector<Expr> operator()(std::vector<Expr> list);

 private:
  Substitution done_;
  std::uint64_t variable_bits_ = 0;
};

inline Expr substitute(const Expr& e, Substitution values) {
  return Substituter(std::move(values))(e);
}
/// Maps each of `variables` to the value at its position.
Substitution bind(const std::vector<Expr>& variables, const std::vector<Expr>& values);

/// Whether `variable` occurs in `e`.
bool uses(const Expr& e, const Expr& variable);
bool uses_any(const Expr& e, const std::vector<Expr>& variables);

/// The position of `e` in `list`, or -1.
int position(const std::vector<Expr>& list, const Expr& e);

/// The parts of `a and b and c`, in order; none for `true`.
std::vector<Expr> conjuncts(const Expr& condition);
Expr conjunction(const std::vector<Expr>& conditions);

}  // namespace texc::ir
