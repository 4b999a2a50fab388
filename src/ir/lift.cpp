#include "ir/lift.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/rebuild.h"
#include "ir/walk.h"

namespace texc::ir {

void Lifter::bind_number(const Tensor& number) {
  const Axis step = axis(steps_, "step");
  bind(number, compute({step}, step, number.name()));
  number_ = number.stage().get();
}

void Lifter::lift(const std::vector<StagePtr>& stages,
                  const std::function<bool(const Stage&)>& varies) {
  const auto is_varying = [&](const Tensor& input) { return is_lifted(input); };
  for (const StagePtr& stage : stages) {
    if (is_lifted({stage, 0}) ||
        (!varies(*stage) && std::ranges::none_of(stage->inputs(), is_varying)))
      continue;
    for (const Tensor& all : define(lifted(*stage))) bind({stage, all.output()}, all);
  }
}

Tensor Lifter::all_steps(const Tensor& tensor) const {
  if (is_lifted(tensor)) return lifted_.at(key_of(tensor));
  std::vector<Axis> axes = axes_of(tensor.shape());
  const Expr element = tensor({axes.begin(), axes.end()});
  axes.insert(axes.begin(), axis(steps_, "step"));
  return compute(axes, element, tensor.name());
}

Stage Lifter::lifted(const Stage& stage) const {
  if (stage.kind == StageKind::Extern)
    fail("the extern stage {} cannot run within a loop or a choice", stage.name());
  const Axis step = axis(steps_, "step");
  Stage all = map_expressions(stage, Rewriter([&](const Expr& e) {
                                if (e->op != Op::Read || !is_lifted(tensor_of(e))) return e;
                                if (tensor_of(e).stage().get() == number_) return Expr(step);
                                std::vector<Expr> index = e->operands;
                                index.insert(index.begin(), step);
                                return all_steps(tensor_of(e))(index);
                              }));
  all.call = call_;
  all.shape.insert(all.shape.begin(), steps_);
  for (Tensor& operand : all.operands) operand = all_steps(operand);
  if (stage.kind == StageKind::Compute || stage.kind == StageKind::Scan ||
      stage.kind == StageKind::Scatter)
    all.axes.insert(all.axes.begin(), step);
  if (stage.kind == StageKind::Scan) ++all.along;
  if (stage.kind == StageKind::Scatter) all.index.insert(all.index.begin(), step);
  return all;
}

}  // namespace texc::ir
