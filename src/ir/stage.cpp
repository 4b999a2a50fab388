#include "ir/stage.h"

#include <algorithm>
#include <set>

#include "base/diagnostics.h"
#include "base/size_limits.h"
#include "ir/limits.h"
#include "ir/tensor_key.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// The most reduce axes that enclose any part of an expression.
class ReduceDepths {
 public:
  std::size_t operator()(const Expr& e) {
    if (!e->reduces) return 0;
    if (const auto known = done_.find(e); known != done_.end()) return known->second;
    std::size_t deepest = 0;
    descend(e, [&] {
      for (const Expr& operand : e->operands) deepest = std::max(deepest, (*this)(operand));
    });
    return done_[e] = deepest + (e->op == Op::Reduce ? Reduction::of(e).axes.size() : 0);
  }

 private:
  ExprMap<std::size_t> done_;
};

/// An extent of 0 excuses none of the others, since strides are still made of them.
void check_elements(const Stage& stage) {
  std::int64_t room = max_elements;
  for (const Expr& extent : stage.shape) {
    if (is_const(extent) && extent->value > 0) room /= extent->value;
  }
  if (room == 0) fail("the extents of {} multiply to more than 2^58 elements", stage.name());
}

void check_limits(const Stage& stage) {
  check_elements(stage);
  const std::string part = "an expression of " + stage.name();
  for (const Expr& extent : stage.shape) check_depth(extent, part);
  ReduceDepths depth_of;
  std::size_t reduce_axes = 0;
  for (const Expr& e : stage.expressions()) {
    check_depth(e, part);
    reduce_axes = std::max(reduce_axes, depth_of(e));
  }
  const std::size_t axes = std::max(stage.shape.size(), stage.axes.size()) + reduce_axes;
  if (axes > max_axes) {
    fail("{} has {} axes, one within another; the limit is {}", stage.name(), axes, max_axes);
  }
}

/// A stage that is freed once it is not in use. That lets go of its producers, which wait in a list
/// so that a long chain cannot overflow the stack.
struct OwnedStage : Stage {
  const OwnedStage* next = nullptr;

  static void release(OwnedStage* stage) noexcept {
    thread_local const OwnedStage* waiting = nullptr;
    thread_local bool freeing = false;
    stage->next = std::exchange(waiting, stage);
    if (std::exchange(freeing, true)) return;
    while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
    freeing = false;
  }
};

void check_scope(const Stage& stage, const Expr& e, const std::vector<Expr>& axes) {
  for (const Expr& variable : free_variables(e)) {
    if (position(axes, variable) >= 0) continue;
    throw Error(fmt::format("{} uses the axis {} outside any reduction over it", stage.name(),
                            name_of(variable)),
                fmt::format("reduce over it, as in sum(..., axis={})", name_of(variable)));
  }
}

void check_extent(const Stage& stage, const Expr& extent) {
  visit({extent}, [&](const Expr& e) {
    const bool is_axis = e->op == Op::Var && !is_size(e);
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
  if (e->op == Op::Var && !is_size(e)) {
    found.push_back(e);
  } else if (e->op == Op::Reduce) {
    found = descend(e, [&] { return of_reduction(Reduction::of(e)); });
  } else {
    descend(e, [&] {
      for (const Expr& operand : e->operands) add(found, operand, {});
    });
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
  std::set<TensorKey> seen;
  const auto add = [&](const Tensor& tensor) {
    if (seen.insert(key_of(tensor)).second) found.push_back(tensor);
  };
  for (const Tensor& operand : operands) add(operand);
  for (const Expr& read : collect(expressions(), Op::Read)) add(tensor_of(read));
  return found;
}

std::vector<Tensor> define(Stage stage) {
  check_limits(stage);
  for (const Expr& extent : stage.shape) check_extent(stage, extent);
  std::vector<Expr> axes;
  for (const Axis& axis : stage.axes) {
    check_scope(stage, axis.lo(), axes);
    check_scope(stage, axis.hi(), axes);
    if (position(axes, axis) >= 0) fail("{} names the axis {} twice", stage.name(), name_of(axis));
    axes.push_back(axis);
  }
  for (const Expr& e : stage.expressions()) check_scope(stage, e, axes);

  const auto is_computed = [](const Expr& e) { return e->has_computed_size; };
  stage.uses_computed_size = std::ranges::any_of(stage.shape, is_computed) ||
                             std::ranges::any_of(stage.expressions(), is_computed);

  const StagePtr shared(new OwnedStage{std::move(stage)}, OwnedStage::release);
  std::vector<Tensor> outputs;
  outputs.reserve(shared->outputs.size());
  for (int i = 0; i < std::ssize(shared->outputs); ++i) outputs.emplace_back(shared, i);
  return outputs;
}

}  // namespace texc::ir
