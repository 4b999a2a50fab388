#include "driver/signature_of.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "base/size_limits.h"
#include "codegen/formulas.h"
#include "ir/sizes.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "runtime/binding.h"
#include "texc/kernel.h"
#include "texc/maths.h"

namespace texc::driver {
namespace {

using ir::Op;
using runtime::Formula;
using runtime::Signature;

std::vector<Signature::Parameter> parameters(const std::vector<Tensor>& tensors,
                                             codegen::Formulas& formulas,
                                             const ir::ExprPrinter& printer) {
  std::vector<Signature::Parameter> result;
  for (const Tensor& tensor : tensors) {
    result.push_back({tensor.name(), tensor.dtype(), {}});
    for (const Expr& extent : tensor.shape()) {
      result.back().shape.push_back({formulas(extent), ir::ExprPrinter(printer)(extent)});
    }
  }
  return result;
}

/// Sums and products of sizes need no test of their sign. The search is short, as it may give up.
bool never_negative(const Expr& e, int depth = 4) {
  if (e->op == Op::Var || (ir::is_const(e) && e->value >= 0)) return true;
  const auto holds = [&](const Expr& operand) { return never_negative(operand, depth - 1); };
  return depth > 0 && (e->op == Op::Add || e->op == Op::Mul) &&
         std::ranges::all_of(e->operands, holds);
}

/// Holds each product of sizes, in a shape or in a value, to its limit.
void limit_products(const ir::Graph& graph, std::vector<ir::Requirement>& all) {
  std::vector<Expr> roots;
  for (const ir::StagePtr& stage : graph.stages)
    std::ranges::move(stage->expressions(), std::back_inserter(roots));
  ir::ExprSet of_sizes;
  ir::visit(roots, [&](const Expr& e) {
    const auto is_of_sizes = [&](const Expr& operand) { return of_sizes.contains(operand); };
    const bool is_leaf = e->operands.empty();
    if (!e->is_index || (is_leaf ? !ir::is_size(e) && !ir::is_const(e)
                                 : !std::ranges::all_of(e->operands, is_of_sizes)))
      return;
    of_sizes.insert(e);
    if (e->op != Op::Mul || e->operands[0]->rank == 0 || e->operands[1]->rank == 0) return;
    all.push_back(
        {(never_negative(e) ? e : abs(e)) <= max_product_of_sizes,
         fmt::format("a product of sizes may be at most 2^48, but {} is {{}}", to_string(e)),
         {e}});
  });
}

std::vector<ir::Requirement> requirements(const ir::Graph& graph) {
  std::vector<ir::Requirement> all = ir::requirements_of(graph.stages);
  ir::ExprSet seen;
  for (const ir::StagePtr& stage : graph.stages) {
    for (const Expr& extent : stage->shape) {
      if (!seen.insert(extent).second) continue;
      // Even where the sign is certain, evaluating the extent shows whether it overflows.
      all.push_back(
          {never_negative(extent) ? Expr(true) : extent >= 0,
           fmt::format("{} has the negative extent {} = {{}}", stage->name(), to_string(extent)),
           {extent}});
    }
  }
  limit_products(graph, all);
  return all;
}

}  // namespace

Signature signature_of(const ir::Graph& graph, const Sizes& compiled_in) {
  Signature signature;
  for (std::string& name : graph.size_names()) {
    const Expr& size = graph.sizes[signature.sizes.size()];
    signature.sizes.push_back({std::move(name), {}, ir::is_computed_size(size)});
  }
  for (const auto& [name, value] : compiled_in) {
    signature.sizes[runtime::find_size(signature.sizes, name, value)].compiled_in = value;
  }

  codegen::Formulas formulas(graph.sizes, signature.terms);
  const ir::ExprPrinter printer = ir::size_printer(graph);
  signature.inputs = parameters(graph.inputs, formulas, printer);
  signature.outputs = parameters(graph.outputs, formulas, printer);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    if (const std::optional<std::size_t> input = graph.input_updated_by(graph.outputs[i]))
      signature.updates.emplace_back(i, *input);
  }
  for (const ir::Requirement& requirement : requirements(graph)) {
    std::vector<Formula> values;
    values.reserve(requirement.values.size());
    for (const Expr& value : requirement.values) values.push_back(formulas(ir::settled(value)));
    if (ir::is_const(requirement.condition, 1)) continue;
    signature.conditions.push_back({formulas(requirement.condition), requirement.message, values});
  }
  return signature;
}

}  // namespace texc::driver

namespace texc {

Sizes solve_sizes(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  List<View> arguments, const Sizes& given) {
  return entry_point([&] {
    runtime::Signature signature = driver::signature_of(ir::Graph(inputs, outputs), {});
    if (!arguments.empty()) signature.device = arguments.front().device();
    return runtime::Binding(signature, arguments, given).named_sizes();
  });
}

}  // namespace texc
