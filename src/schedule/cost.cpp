#include "schedule/cost.h"

#include "ir/dot_products.h"
#include "ir/math_function.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr int division_cost = 6;
constexpr int polynomial_cost = 20;

}  // namespace

int own_instructions(const Expr& e) {
  if (e->operands.empty() || e->is_index || e->op == Op::Opaque) return e->op == Op::Load ? 1 : 0;
  // Its additions go to ports that have nothing else to do.
  if (e->op == Op::Dot) return Dot::of(e).multiplications();
  if ((e->op == Op::Min || e->op == Op::Max) && is_float(e.dtype()))
    return 2;  // NaN needs a blend.
  if (e->op == Op::Div && e->value == Mark::ShareOfTotal) return 3;
  if (e->op == Op::Div || e->op == Op::FloorDiv || e->op == Op::Mod) return division_cost;
  if (e->op != Op::Math || is_rounding(math_function(e))) return 1;
  // A small whole power is a few products.
  if (math_function(e) == MathFunction::Pow && is_const(e->operands[1])) {
    const double exponent = e->operands[1]->float_value();
    if (exponent == 2 || exponent == 3 || exponent == 4) return exponent == 2 ? 1 : 2;
  }
  return math_function(e) <= MathFunction::Rsqrt ? 2 * division_cost : polynomial_cost;
}

int instruction_count(const std::vector<Expr>& values) {
  int count = 0;
  visit(values, [&](const Expr& e) { count += own_instructions(e); });
  return count;
}

}  // namespace texc::schedule
