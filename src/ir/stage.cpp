#include "ir/stage.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// Walks over expressions recurse; this depth is safe on a default stack.
constexpr int max_expression_depth = 4000;

void check_depth(const Stage& stage, const Expr& e) {
  if (e->depth <= max_expression_depth) return;
  throw Error(fmt::format("an expression of {} nests {} deep; the limit is {}", stage.name(),
                          e->depth, max_expression_depth),
              "split it into stages, or write a long sum as a reduction");
}

void check_scope(const Stage& stage, const Expr& e, const std::vector<Expr>& axes) {
  check_depth(stage, e);
  for (const Expr& variable : free_variables(e)) {
    if (position(axes, variable) >= 0) continue;
    throw Error(fmt::format("{} uses the axis {} outside any reduction over it", stage.name(),
                            name_of(variable)),
                fmt::format("reduce over it, as in sum(..., axis={})", name_of(variable)));
  }
}

void check_extent(const Stage& stage, const Expr& extent) {
  check_depth(stage, extent);
  visit({extent}, [&](const Expr& e) {
    const bool is_axis = e->op == Op::Var && e->variable().kind != Variable::Kind::Size;
    if (is_axis || e->op == Op::Read || e->op == Op::Reduce) {
      fail("the shape of {} may use only constants and sizes, but uses {}", stage.name(),
           to_string(e));
    }
    if (e.dtype() != Int64 && e.dtype() != Bool) {
      fail("the shape of {} may use only int64 arithmetic, but {} is {}", stage.name(),
           to_string(e), to_string(e.dtype()));
    }
  });
  if (is_const(extent) && extent->value < 0) {
    fail("{} has the negative extent {}", stage.name(), extent->value);
  }
}

}  // namespace

const std::vector<Expr>& FreeVariables::operator()(const Expr& e) {
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  std::vector<Expr> found;
  if (e->op == Op::Var && e->variable().kind != Variable::Kind::Size) {
    found.push_back(e);
  } else if (e->op == Op::Reduce) {
    found = of_reduction(Reduction::of(e));
  } else {
    for (const Expr& operand : e->operands) add(found, operand, {});
  }
  return done_[e] = std::move(found);
}

std::vector<Expr> FreeVariables::of_reduction(const Reduction& reduction) {
  std::vector<Expr> found;
  std::vector<Expr> bound;
  for (const Axis& axis : reduction.axes) {
    add(found, axis.lo(), bound);
    add(found, axis.hi(), bound);
    bound.push_back(axis);
  }
  add(found, reduction.where, bound);
  for (const Expr& source : reduction.sources) add(found, source, bound);
  return found;
}

void FreeVariables::add(std::vector<Expr>& found, const Expr& e, const std::vector<Expr>& bound) {
  for (const Expr& variable : (*this)(e)) {
    if (position(bound, variable) < 0 && position(found, variable) < 0) found.push_back(variable);
  }
}

std::vector<Expr> free_variables(const Expr& e) { return FreeVariables()(e); }

std::vector<Expr> Stage::expressions() const {
  std::vector<Expr> all;
  for (const Axis& axis : axes) all.insert(all.end(), {axis.lo(), axis.hi()});
  all.push_back(where);
  all.insert(all.end(), index.begin(), index.end());
  all.insert(all.end(), values.begin(), values.end());
  return all;
}

std::vector<Tensor> Stage::inputs() const {
  std::vector<Tensor> found;
  const auto add = [&](const Tensor& tensor) {
    const auto is_it = [&](const Tensor& other) { return other.same_as(tensor); };
    if (std::ranges::none_of(found, is_it)) found.push_back(tensor);
  };
  for (const Tensor& operand : operands) add(operand);
  for (const Expr& read : collect(expressions(), Op::Read)) add(tensor_of(read));
  return found;
}

std::vector<Tensor> define(Stage stage) {
  for (const Expr& extent : stage.shape) check_extent(stage, extent);
  std::vector<Expr> axes;
  for (const Axis& axis : stage.axes) {
    check_scope(stage, axis.lo(), axes);
    check_scope(stage, axis.hi(), axes);
    if (position(axes, axis) >= 0) fail("{} names the axis {} twice", stage.name(), name_of(axis));
    axes.push_back(axis);
  }
  for (const Expr& e : stage.expressions()) check_scope(stage, e, axes);

  const auto shared = std::make_shared<const Stage>(std::move(stage));
  std::vector<Tensor> outputs;
  outputs.reserve(shared->outputs.size());
  for (int i = 0; i < std::ssize(shared->outputs); ++i) outputs.emplace_back(shared, i);
  return outputs;
}

}  // namespace texc::ir
