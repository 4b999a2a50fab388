#include "schedule/product.h"

#include <algorithm>

#include "base/half.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/safe_reads.h"

namespace texc::schedule {

using namespace ir;

namespace {

Expr without_opaque(Expr e) {
  while (e->op == Op::Opaque) e = Expr(e->operands[0]);
  return e;
}

/// The half that `e` makes a `float32` of, the byte that it makes an `int32` of, or else `e`.
Expr before_widening(const Expr& e) {
  const Expr wide = without_opaque(e);
  if (wide->op != Op::Cast) return e;
  const DType from = wide->operands[0].dtype();
  const bool widens = wide.dtype() == Float32
                          ? is_half(from)
                          : wide.dtype() == Int32 && (from == Int8 || from == UInt8);
  return widens ? wide->operands[0] : e;
}

}  // namespace

std::optional<std::array<Expr, 2>> factors_in(const Expr& e) {
  // A product of bytes wraps before it is widened. One of halves need not be rounded.
  const Expr product = is_float(e.dtype()) && e->op == Op::Cast ? before_widening(e) : e;
  if (product->op != Op::Mul) return std::nullopt;
  return std::array{before_widening(product->operands[0]), before_widening(product->operands[1])};
}

std::optional<std::array<Expr, 2>> summed_factors(const Nest& nest) {
  if (!nest.is_sum() || nest.operands.size() != 1) return std::nullopt;
  return factors_in(nest.operands.front());
}

SumConditions::SumConditions(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (is_const(nest.where, 1)) return;
  const std::vector<Axis> axes = axes_used(nest, nest.operands);
  const auto is_safe = [&](const Expr& load) {
    const std::optional<NestId> producer = plan.producer(buffer_of(load));
    return !load->needs_guard &&
           ((producer && plan[*producer].level) || with_safe_reads(plan, axes, load).same_as(load));
  };
  const bool has_safe_terms =
      !reads_data(nest.where) && std::ranges::all_of(collect(nest.operands, Op::Load), is_safe);
  const std::vector<Expr> steps = nest.reduce_variables();
  for (const Expr& condition : conjuncts(nest.where))
    (has_safe_terms && !uses_any(condition, steps) ? on_results : on_terms).push_back(condition);
}

const MatrixInstruction* matrix_instruction_for(const Nest& nest, const Gpu& gpu) {
  const auto factors = summed_factors(nest);
  const MatrixInstruction* found =
      factors ? matrix_instruction(gpu, (*factors)[0].dtype(), (*factors)[1].dtype()) : nullptr;
  return found != nullptr && found->total == nest.operands.front().dtype() ? found : nullptr;
}

}  // namespace texc::schedule
