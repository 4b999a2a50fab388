// The scales of quantised operands leave their sum:
//
//     D[k, j] = float32(W[k, j]) * scale[j]
//     Z[i, j] = sum(X[i, k] * D[k, j], axis=k)
//
// becomes `Z[i, j] = sum(X[i, k] * float32(W[k, j]), axis=k) * scale[j]`. If only integers are
// left, and `int32` holds their sum, they are summed as integers. Zero points stay with their
// levels: in a sum of floats, taking them out would cancel badly.

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/quantised/dot_operands.h"

namespace texc::schedule {

using namespace ir;

namespace {

bool is_only_summed(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  const auto sums_it = [&](NestId reader) {
    const Nest& outer = plan[reader];
    return outer.reduces() && outer.combiner->kind == ReducerKind::Sum &&
           outer.operands.front()->op == Op::Load && plan.loads(reader).size() == 1;
  };
  return !nest.is_output() && nest.values.front().same_as(nest.accumulators.front()) &&
         std::ranges::all_of(plan.readers(id), sums_it);
}

}  // namespace

void hoist_scales(Plan& plan, NestId id) {
  Nest& nest = plan[id];
  const std::string what = "cannot hoist the scales out of " + nest.name;
  if (const std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty())
    fail("{}: {}", what, obstacle);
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
  const std::vector<Expr> steps(nest.reduce_axes.begin(), nest.reduce_axes.end());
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
