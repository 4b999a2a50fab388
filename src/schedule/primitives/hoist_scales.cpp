// The scales of quantised operands leave their sum:
//
//     D[k, j] = float32(W[k, j]) * scale[j]
//     Z[i, j] = sum(X[i, k] * D[k, j], axis=k)
//
// becomes `Z[i, j] = sum(X[i, k] * float32(W[k, j]), axis=k) * scale[j]`. If only integers are
// left, and `int32` holds their sum, they are summed as integers. Zero points stay with their
// levels: in a sum of floats, taking them out would cancel badly.
//
// The scales of a product of two halves leave it likewise, which lets tensor cores take it.

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "base/half.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/product.h"
#include "schedule/quantised/dot_operands.h"
#include "schedule/safe_reads.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

bool is_only_summed(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  const auto sums_it = [&](NestId reader) {
    const Nest& outer = plan[reader];
    return outer.is_sum() && outer.operands.front()->op == Op::Load &&
           plan.loads(reader).size() == 1;
  };
  return !nest.is_output() && nest.values.front().same_as(nest.accumulators.front()) &&
         std::ranges::all_of(plan.readers(id), sums_it);
}

/// The factors of a product in `float32`, with those of any product of halves that is all of it.
void add_factors(const Expr& e, bool is_whole, std::vector<Expr>& factors) {
  if (e->op == Op::Opaque) return add_factors(e->operands[0], is_whole, factors);
  const auto halves = is_whole && e->op == Op::Cast ? factors_in(e) : std::nullopt;
  if (halves) {
    for (const Expr& half : *halves) add_factors(cast(half, Float32), false, factors);
  } else if (e->op == Op::Mul) {
    for (const Expr& operand : e->operands) add_factors(operand, false, factors);
  } else {
    factors.push_back(e);
  }
}

struct ScaledHalves {
  std::vector<Expr> halves;
  std::vector<Expr> scales;

  static std::optional<ScaledHalves> of(const Nest& nest) {
    if (!nest.is_sum() || nest.operands.front().dtype() != Float32) return std::nullopt;
    std::vector<Expr> factors;
    add_factors(nest.operands.front(), true, factors);
    const std::vector<Expr> steps = nest.reduce_variables();
    ScaledHalves found;
    for (const Expr& factor : factors) {
      const bool is_half_factor = factor->op == Op::Cast && is_half(factor->operands[0].dtype());
      if (uses_any(factor, steps) ? !is_half_factor : factor->needs_guard) return std::nullopt;
      (uses_any(factor, steps) ? found.halves : found.scales).push_back(factor);
    }
    return found.halves.size() == 2 && !found.scales.empty() ? std::optional(found) : std::nullopt;
  }
};

void hoist_from_halves(Plan& plan, NestId id, const ScaledHalves& product) {
  Nest& nest = plan[id];
  const Expr accumulator = nest.accumulators.front();
  Expr total = accumulator;
  for (const Expr& scale : product.scales) total = total * with_safe_reads(plan, nest.axes, scale);
  // A sum is never -0, and one of no terms is 0 whatever the scales.
  const bool has_terms =
      is_const(nest.where, 1) && std::ranges::all_of(nest.reduce_axes, [](const Axis& axis) {
        return is_const(simplify(axis.lo() < axis.hi()), 1);
      });
  total = total + make_float(Float32, 0);
  if (!has_terms) total = select(accumulator == 0, 0, total);
  nest.values = Substituter(Substitution{{accumulator, total}})(nest.values);
  nest.operands = {product.halves[0] * product.halves[1]};
  plan.redefined(id);
}

}  // namespace

bool is_scaled_half_product(const Nest& nest) {
  return obstacle_to_sharing_work(nest).empty() && ScaledHalves::of(nest).has_value();
}

void hoist_scales(Plan& plan, NestId id) {
  Nest& nest = plan[id];
  const std::string what = "cannot hoist the scales out of " + nest.name;
  if (const std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty())
    fail("{}: {}", what, obstacle);
  if (const auto product = ScaledHalves::of(nest)) return hoist_from_halves(plan, id, *product);
  auto [integers, floats] = factors_of(plan, nest);
  if (integers.empty() || !is_float(nest.operands.front().dtype()))
    fail(
        "{}: it must sum floats that have a narrow integer as a factor, from 0 and with no "
        "condition",
        what);
  if (const double terms = terms_of(nest); !(terms >= 1) || std::isinf(terms))
    fail("{}: its ranges must be constant, and not empty", what);

  const Expr accumulator = nest.accumulators.front();
  const DType dtype = accumulator.dtype();
  const std::vector<Expr> steps = nest.reduce_variables();
  const auto is_scale = [&](const Expr& e) { return !uses_any(e, steps); };
  std::vector<Expr> scales;
  std::ranges::copy_if(floats, std::back_inserter(scales), is_scale);
  std::erase_if(floats, is_scale);

  // A sum is never -0, as 0 times a negative scale is. A further sum sees to that itself.
  const bool adds_zero = !scales.empty() && !is_only_summed(plan, id);
  Expr total = accumulator;
  if (floats.empty() && sum_fits_int32(plan, integers, terms_of(nest))) {
    total = cast(restart_as_sum(nest, Int32), dtype);
  } else {
    for (Expr& integer : integers) integer = cast(integer, dtype);
  }
  floats.insert(floats.end(), integers.begin(), integers.end());
  // One at a time, as a product of two small scales could underflow where no term does.
  for (const Expr& scale : scales) total = total * scale;
  if (adds_zero) total = total + make_float(dtype, 0);
  set_operand(plan, id, multiplied(floats, dtype),
              Substituter(Substitution{{accumulator, total}})(nest.values));
}

namespace {

const Definition<hoist_scales> hoist_scales_directive({
    .name = "hoist_scales",
    .parameters = {"stage"},
    .example = "hoist_scales Z",
    .summary =
        "Applies the scales of quantised operands to their sum, and not to each of its terms.",
});

}  // namespace
}  // namespace texc::schedule
