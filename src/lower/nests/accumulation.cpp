#include "lower/nests/accumulation.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>

#include "ir/walk.h"
#include "lower/nests/tuples.h"
#include "schedule/selection.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// The number of the identity, which comes before all steps.
constexpr std::int64_t no_step = -1;

/// Numbers the steps of the reduce loops inside the accumulators, in the order in which they count.
class Steps {
 public:
  explicit Steps(const LoopNest& loops) {
    const Nest& nest = loops.definition;
    for (std::size_t i = nest.accumulator_level(); i < nest.loops.size(); ++i) {
      if (nest.loops[i].role == Role::Reduce) ranges_.push_back(loops.levels[i].range);
      for (const Let& bound : loops.levels[i].before) bounds_.push_back(bound.variable);
    }
  }

  /// Only the outermost loop may vary in length.
  bool have_numbers() const {
    return !ranges_.empty() && std::all_of(ranges_.begin() + 1, ranges_.end(), is_fixed);
  }

  bool fit_in_int32() const {
    double count = 1;
    for (const Axis& range : ranges_) {
      if (!is_fixed(range)) return false;
      count *= static_cast<double>(length(range));
    }
    return count <= std::numeric_limits<std::int32_t>::max();
  }

  Expr number() const {
    Expr number = ranges_.front() - ranges_.front().lo();
    for (const Axis& range : ranges_ | std::views::drop(1))
      number = number * length(range) + (range - range.lo());
    return number;
  }

  /// What `source` was at that step, if that can be told once the loops have ended.
  std::optional<Expr> recall(const Expr& source, Expr number) const {
    Substitution counters;
    for (const Axis& range : ranges_ | std::views::drop(1) | std::views::reverse) {
      counters[range] = range.lo() + number % length(range);
      number = floordiv(number, length(range));
    }
    counters[ranges_.front()] = ranges_.front().lo() + number;
    Expr then = substitute(source, std::move(counters));
    if (reads_data(then) || uses_any(then, bounds_)) return std::nullopt;
    return then;
  }

 private:
  static bool is_fixed(const Axis& range) { return is_const(range.lo()) && is_const(range.hi()); }
  static std::int64_t length(const Axis& range) {
    return std::max<std::int64_t>(range.hi()->value - range.lo()->value, 1);
  }

  std::vector<Axis> ranges_;
  std::vector<Expr> bounds_;
};

std::size_t bytes_of(const std::vector<Expr>& values) {
  std::size_t bytes = 0;
  for (const Expr& value : values) bytes += size_of(value.dtype());
  return bytes;
}

/// The selection with the step's number first, and without what can be recalled from that.
void number_steps(Accumulation& out, const Selection& selection, const Steps& steps) {
  const Combiner& original = *out.of_steps;
  // As wide as the keys, the number is chosen by the same masks.
  bool is_narrow = steps.fit_in_int32();
  for (std::size_t i = 0; i < out.operands.size(); ++i)
    is_narrow &= !selection.is_key[i] || size_of(out.operands[i].dtype()) <= size_of(Int32);
  const DType type = is_narrow ? Int32 : Int64;
  const Expr a = make_variable("a_step", Variable::Kind::Value, type);
  const Expr b = make_variable("b_step", Variable::Kind::Value, type);

  Combiner numbered{original.name, ReducerKind::Custom, {a}, {b}, {}, {make_const(type, no_step)}};
  std::vector<Expr> sources{cast(steps.number(), type)};
  for (std::size_t i = 0; i < out.operands.size(); ++i) {
    const std::optional<Expr> recalled = steps.recall(out.operands[i], cast(a, Int64));
    if (recalled && !selection.is_key[i]) {
      out.accumulators[i] = select(a == no_step, original.identity[i], *recalled);
      continue;
    }
    sources.push_back(out.operands[i]);
    numbered.earlier.push_back(original.earlier[i]);
    numbered.later.push_back(original.later[i]);
    numbered.identity.push_back(original.identity[i]);
  }

  numbered.results = select_each(selection.takes_later, numbered.later, numbered.earlier);
  Combiner sorting = numbered;
  sorting.commutative = true;
  sorting.results = numbered(select_each(a < b, numbered.earlier, numbered.later),
                             select_each(a < b, numbered.later, numbered.earlier));
  out.operands = std::move(sources);
  out.of_steps = std::make_shared<const Combiner>(std::move(numbered));
  out.of_lanes = std::make_shared<const Combiner>(std::move(sorting));
}

}  // namespace

Accumulation::Accumulation(const LoopNest& loops, bool is_on_gpu)
    : operands(loops.definition.operands),
      of_steps(loops.definition.combiner),
      accumulators(of_steps->earlier) {
  const std::vector<Loop>& all = loops.definition.loops;
  if (all.empty() || all.back().kind != LoopKind::Vector) return;
  const bool reduces_lanes = all.back().role == Role::Reduce;
  if (reduces_lanes && of_steps->commutative) {
    of_lanes = of_steps;
    return;
  }

  const std::optional<Selection> selection = selection_of(*of_steps);
  const Steps steps(loops);
  if (is_on_gpu || !selection || !steps.have_numbers()) return;
  Accumulation numbered = *this;
  number_steps(numbered, *selection, steps);
  if (!reduces_lanes) numbered.of_lanes = nullptr;
  if (reduces_lanes || bytes_of(numbered.operands) < bytes_of(operands))
    *this = std::move(numbered);
}

}  // namespace texc::lowering
