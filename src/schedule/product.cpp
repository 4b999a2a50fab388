#include "schedule/product.h"

#include "base/half.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr int first_with_bfloat16 = 80;

Expr before_widening(const Expr& e) {
  const bool widens = e->op == Op::Cast && e.dtype() == Float32 && is_half(e->operands[0].dtype());
  return widens ? e->operands[0] : e;
}

}  // namespace

std::optional<std::array<Expr, 2>> factors_in(const Expr& e) {
  const Expr product = before_widening(e);
  if (product->op != Op::Mul) return std::nullopt;
  std::array factors{before_widening(product->operands[0]), before_widening(product->operands[1])};
  if (factors[0]->op != Op::Load || factors[1]->op != Op::Load) return std::nullopt;
  return factors;
}

std::optional<std::array<Expr, 2>> summed_factors(const Nest& nest) {
  if (!nest.reduces() || nest.combiner->kind != ReducerKind::Sum || nest.operands.size() != 1)
    return std::nullopt;
  return factors_in(nest.operands.front());
}

bool suits_tensor_cores(const Nest& nest, int architecture) {
  const auto factors = summed_factors(nest);
  if (!factors || !is_const(nest.where, 1)) return false;
  const DType dtype = (*factors)[0].dtype();
  return dtype == (*factors)[1].dtype() &&
         (dtype == Float16 || (dtype == BFloat16 && architecture >= first_with_bfloat16));
}

}  // namespace texc::schedule
