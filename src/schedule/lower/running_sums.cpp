#include "schedule/lower/running_sums.h"

#include <algorithm>

#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

std::optional<RunningSums> running_sums_of(const Nest& nest) {
  if (!nest.scan_axis) return std::nullopt;
  const auto is_own = [&](const Expr& e) { return e->op == Op::Load && nest.writes(buffer_of(e)); };
  RunningSums sums;
  for (std::size_t i = 0; i < nest.values.size(); ++i) {
    // Import writes a step as `select(has_earlier, the earlier result, start) + term`.
    const Expr& value = nest.values[i];
    if (value->op != Op::Add || value.dtype() != Float32) return std::nullopt;
    const Expr& earlier = value->operands[0];
    const Expr& term = value->operands[1];
    if (earlier->op != Op::Select || !is_own(earlier->operands[1]) ||
        buffer_of(earlier->operands[1]) != nest.results[i] || !is_const(earlier->operands[2]) ||
        std::ranges::any_of(collect({term}, Op::Load), is_own))
      return std::nullopt;
    sums.has_earlier = earlier->operands[0];
    sums.starts.push_back(make_float(Float64, earlier->operands[2]->float_value()));
    sums.terms.push_back(cast(term, Float64));
  }
  return sums;
}

}  // namespace texc::schedule
