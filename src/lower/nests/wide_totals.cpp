#include "lower/nests/wide_totals.h"

#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/multiply_add.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

std::optional<RunningSums> running_sums_of(const Nest& nest) {
  if (!nest.is<Scan>()) return std::nullopt;
  const auto is_own = [&](const Expr& e) { return e->op == Op::Load && nest.writes(buffer_of(e)); };
  RunningSums sums;
  for (std::size_t i = 0; i < nest.values.size(); ++i) {
    // Import writes a step as `select(has_earlier, the earlier result, start) + term`.
    const Expr& value = nest.values[i];
    if (value->op != Op::Add || value.dtype() != Float32) return std::nullopt;
    const Expr& earlier = value->operands[0];
    const Expr& term = value->operands[1];
    if (earlier->op != Op::Select || !is_own(earlier->operands[1]) ||
        buffer_of(earlier->operands[1]) != nest.results[i] ||
        std::ranges::any_of(collect({term}, Op::Load), is_own))
      return std::nullopt;
    sums.has_earlier = earlier->operands[0];
    // A part of a scan starts from a total that is wide already.
    const Expr& start = earlier->operands[2];
    sums.starts.push_back(is_const(start)
                              ? make_float(Float64, start->float_value())
                              : cast(start->op == Op::Cast ? start->operands[0] : start, Float64));
    sums.terms.push_back(cast(term, Float64));
  }
  return sums;
}

bool needs_wide_blocks(const LoopNest& loops) {
  constexpr double most_narrow_blocks = 1024;
  constexpr double long_block = 256;
  const Nest& nest = loops.definition;
  for (std::size_t i = 0; i < nest.accumulators.size(); ++i) {
    if (!is_float_sum(*nest.combiner, i) || nest.accumulators[i].dtype() != Float32) return false;
  }
  double blocks = 1;
  double steps = 1;
  for (std::size_t i = 0; i < nest.loops.size(); ++i) {
    if (nest.loops[i].role != Role::Reduce) continue;
    const Axis& range = loops.levels[i].range;
    const Expr count = simplify(range.hi() - range.lo());
    (i < nest.accumulator_level() ? blocks : steps) *=
        is_const(count) ? static_cast<double>(count->value) : most_narrow_blocks + 1;
  }
  // With several axes, a block may be as short as a row of the last one turns out to be.
  if (blocks <= most_narrow_blocks || (steps >= long_block && nest.reduce_axes.size() == 1))
    return false;

  const auto is_reused = [&](const Expr& load) {
    for (std::size_t i = nest.accumulator_level(); i < nest.loops.size(); ++i) {
      if (nest.loops[i].role == Role::Pure && !uses(load, loops.levels[i].range)) return true;
    }
    return false;
  };
  return std::ranges::count_if(collect(nest.operands, Op::Load), is_reused) < 2;
}

}  // namespace texc::lowering
