#include "interpreter/evaluator.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"

namespace texc::interpreter {

using ir::Op;

View Environment::view_of(const Tensor& tensor) const {
  const Tensor source = definitions(tensor);
  return stages.at(source.stage().get()).view(static_cast<std::size_t>(source.output()));
}

View Environment::flat_view_of(const Tensor& tensor) const {
  const Tensor source = definitions(tensor);
  return stages.at(source.stage().get()).outputs[static_cast<std::size_t>(source.output())];
}

Evaluator::Scope* Evaluator::open_scope(std::vector<Expr> variables, Scope* outer) {
  Scope& scope = scopes_.emplace_back();
  scope.outer = outer;
  scope.values.resize(variables.size());
  scope.variables = std::move(variables);
  return &scope;
}

Evaluator::Nest Evaluator::prepare(const std::vector<Axis>& axes, Scope* outer) {
  Nest nest{{}, outer};
  for (const Axis& axis : axes) {
    nest.loops.push_back({prepare(axis.lo(), nest.body), prepare(axis.hi(), nest.body),
                          open_scope({axis}, nest.body)});
    nest.body = nest.loops.back().scope;
  }
  return nest;
}

Evaluator::Fold Evaluator::prepare(const ir::Combiner& combiner) {
  std::vector<Expr> operands = combiner.earlier;
  operands.insert(operands.end(), combiner.later.begin(), combiner.later.end());
  Fold fold{};
  fold.sums_floats = combiner.kind == ir::ReducerKind::Sum && !is_integer(operands[0].dtype());
  fold.operands = open_scope(std::move(operands), outermost());
  fold.results = prepare(combiner.results, fold.operands);
  for (Step* step : prepare(combiner.identity, outermost())) fold.identity.push_back((*this)(step));
  return fold;
}

Evaluator::Reduction* Evaluator::prepare(const ir::Reduction& reduction, Scope* scope) {
  const Nest nest = prepare(reduction.axes, scope);
  Reduction prepared{nest,
                     prepare(*reduction.combiner),
                     prepare(reduction.where, nest.body),
                     prepare(reduction.sources, nest.body),
                     {}};
  return &reductions_.emplace_back(std::move(prepared));
}

std::vector<Evaluator::Step*> Evaluator::prepare(const std::vector<Expr>& list, Scope* scope) {
  std::vector<Step*> steps;
  steps.reserve(list.size());
  for (const Expr& e : list) steps.push_back(prepare(e, scope));
  return steps;
}

Evaluator::Step* Evaluator::prepare(const Expr& e, Scope* scope) {
  const std::vector<Expr>& used = free_variables_(e);
  const auto is_used = [&](const Expr& variable) { return ir::position(used, variable) >= 0; };
  while (scope->outer != nullptr && std::ranges::none_of(scope->variables, is_used)) {
    scope = scope->outer;
  }
  if (const auto known = scope->steps.find(e); known != scope->steps.end()) return known->second;

  Step* step = &steps_.emplace_back(Step{e.operator->(), scope});
  if (e->op == Op::Var && scope == outermost()) {
    step->value = {environment_.sizes.at(e)};
    step->version = scope->version;
  } else if (e->op == Op::Var) {
    step->slot = static_cast<std::size_t>(ir::position(scope->variables, e));
  } else if (e->op == Op::Reduce && e->value == 0) {
    step->reduction = prepare(ir::Reduction::of(e), scope);
  } else if (e->op == Op::Reduce) {
    // The step for the first result runs the loops for all of them.
    step->operands = {prepare(ir::Reduction::of(e).result(0), scope)};
    step->reduction = step->operands[0]->reduction;
  } else {
    step->operands = prepare(e->operands, scope);
    if (e->op == Op::Read) {
      const Tensor source = environment_.definitions(ir::tensor_of(e));
      step->contents = &environment_.stages.at(source.stage().get());
      step->slot = static_cast<std::size_t>(source.output());
    }
  }
  return scope->steps[e] = step;
}

void Evaluator::accumulate(const Fold& fold, std::span<Scalar> totals,
                           const std::vector<Step*>& sources) {
  const std::size_t count = totals.size();
  if (fold.sums_floats) {
    for (std::size_t i = 0; i < count; ++i) {
      const Scalar value = (*this)(sources[i]);
      totals[i] = Scalar::of(totals[i].real() + value.real(), totals[i].imag + value.imag);
    }
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    fold.operands->values[i] = totals[i];
    fold.operands->values[count + i] = (*this)(sources[i]);
  }
  ++fold.operands->version;
  for (std::size_t i = 0; i < count; ++i) totals[i] = (*this)(fold.results[i]);
}

Scalar Evaluator::reduce(const Step& step) {
  Reduction& reduction = *step.reduction;
  if (step.operands.empty()) {
    reduction.totals = reduction.fold.identity;
    for_each(reduction.nest, [&] {
      if ((*this)(reduction.where).bits == 0) return;
      accumulate(reduction.fold, reduction.totals, reduction.sources);
    });
  } else {
    (*this)(step.operands[0]);
  }
  const Scalar total = reduction.totals[static_cast<std::size_t>(step.node->value)];
  return reduction.fold.sums_floats ? rounded(step.node->type.dtype, total.real(), total.imag)
                                    : total;
}

Scalar Evaluator::read(const Step& step) {
  const auto output = static_cast<std::size_t>(step.node->value);
  std::int64_t offset = 0;
  for (std::size_t d = 0; d < step.operands.size(); ++d) {
    const std::int64_t index = (*this)(step.operands[d]).bits;
    const std::int64_t extent = step.contents->shape[d];
    if (index < 0 || index >= extent) {
      throw Error(
          fmt::format("{} reads {} at index {} in dimension {}, whose extent is {}", stage_.name(),
                      step.node->payload_as<ir::Stage>().outputs[output].name, index, d, extent),
          {}, stage_.location);
    }
    offset = offset * extent + index;
  }
  return load(step.node->type.dtype, step.contents->outputs[step.slot].data(), offset);
}

Scalar Evaluator::compute(const Step& step) {
  const ir::Node& node = *step.node;
  const auto operand = [&](std::size_t i) { return (*this)(step.operands[i]); };
  switch (node.op) {
    case Op::Const: return {node.value};
    case Op::Var: return step.scope->values[step.slot];
    case Op::Read: return read(step);
    case Op::Reduce: return reduce(step);
    case Op::StopGradient: return operand(0);
    case Op::And: return operand(0).bits != 0 ? operand(1) : Scalar{0};
    case Op::Or: return operand(0).bits != 0 ? Scalar{1} : operand(1);
    case Op::Select: return operand(operand(0).bits != 0 ? 1 : 2);
    default: break;
  }
  const DType dtype = step.operands[0]->node->type.dtype;
  const Scalar a = operand(0);
  if (node.op == Op::Cast) return convert(dtype, node.type.dtype, a);
  if (node.op == Op::Bitcast) return reinterpret(dtype, node.type.dtype, a);
  const Scalar b = step.operands.size() > 1 ? operand(1) : a;
  if (node.op == Op::Math) return math(static_cast<ir::MathFunction>(node.value), dtype, a, b);
  return arithmetic(node.op, dtype, a, b);
}

}  // namespace texc::interpreter
