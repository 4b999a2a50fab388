#include "ir/gradient/scan_steps.h"

#include <fmt/format.h>

#include "ir/gradient/reducer_slopes.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

std::vector<std::string> numbered(const std::string& name, std::size_t count) {
  std::vector<std::string> names{name};
  while (names.size() < count) names.push_back(fmt::format("{}_{}", name, names.size()));
  return names;
}

}  // namespace

Tensor scan_of_tuples(const Domain& axes, int along, std::vector<Expr> values,
                      std::shared_ptr<const Combiner> combiner, const std::string& name) {
  Stage stage;
  stage.kind = StageKind::Scan;
  for (std::string& part : numbered(name, values.size()))
    stage.outputs.push_back({std::move(part), values[stage.outputs.size()].dtype()});
  for (const Axis& axis : axes) stage.shape.push_back(axis.hi());
  stage.axes = axes;
  stage.along = along;
  stage.values = std::move(values);
  stage.combiner = std::move(combiner);
  return define(std::move(stage)).front();
}

ScanSteps::ScanSteps(const Tensor& scan, const std::string& name) : totals_(scan.stage()) {
  const Stage& stage = *scan.stage();
  const std::vector<Tensor> operands =
      compute(stage.axes, stage.values, numbered(name + "_operand", stage.values.size()));
  operands_ = operands.front().stage();
  if (is_reproducible(stage.values[0])) return;

  // A slope may compare a total with an operand, so both must come from the same copy.
  std::vector<Expr> copies;
  copies.reserve(operands.size());
  for (const Tensor& operand : operands) copies.push_back(operand(variables_of(stage.axes)));
  totals_ =
      scan_of_tuples(stage.axes, stage.along, std::move(copies), stage.combiner, name + "_running")
          .stage();
}

std::vector<Expr> ScanSteps::at(const Expr& step) const {
  std::vector<Expr> index = variables_of(totals_->axes);
  index[totals_->along] = simplify(step);
  return index;
}

Expr ScanSteps::slope(const Expr& variable, const Expr& step) const {
  const Combiner& c = combiner();
  Substitution values;
  for (int i = 0; i < std::ssize(c.results); ++i) {
    values[c.earlier[i]] = select(step > 0, Tensor(totals_, i)(at(step - 1)), c.identity[i]);
    values[c.later[i]] = Tensor(operands_, i)(at(step));
  }
  return substitute(partial_derivative(c.results[0], variable), std::move(values));
}

}  // namespace texc::ir
