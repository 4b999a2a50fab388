#include "lower/cpu/lane_patterns.h"

#include <algorithm>
#include <vector>

#include "ir/buffer.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/vectors.h"
#include "ir/walk.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// With more loads than this, and their shuffles, loading each lane alone is as good.
constexpr std::size_t max_runs = 4;

/// `e` in each lane, or nothing unless it divides the lane's number by a factor of their count.
std::vector<Expr> in_each_lane(const Expr& e, const Expr& lane, int lanes) {
  bool repeats = false;
  visit({e}, [&](const Expr& x) {
    if ((x->op != Op::FloorDiv && x->op != Op::Mod) || !x->is_index || !uses(x, lane)) return;
    const Expr& divisor = x->operands[1];
    repeats |= is_const(divisor) && divisor->value > 0 && lanes % divisor->value == 0;
  });
  std::vector<Expr> values;
  if (!repeats || reads_data(e)) return values;
  Simplifier simplifier;
  for (int i = 0; i < lanes; ++i)
    values.push_back(simplifier(substitute(e, {{lane, make_index(i)}})));
  return values;
}

/// Neighbouring elements, of which the first and the last are wanted. So all are in the buffer.
struct Run {
  Linear first;
  int length = 1;
  std::vector<int> lanes;
};

std::vector<Run> runs_through(const std::vector<Linear>& offsets) {
  const auto count = static_cast<int>(offsets.size());
  std::vector<int> order = lane_range(0, count);
  std::ranges::stable_sort(order, {}, [&](int lane) { return offsets[lane].constant; });
  std::vector<Run> runs;
  for (const int lane : order) {
    auto run = std::ranges::find_if(runs, [&](const Run& candidate) {
      const Linear gap = offsets[lane] - candidate.first;
      return gap.is_constant() && gap.constant < count;
    });
    if (run == runs.end()) run = runs.insert(run, {offsets[lane]});
    run->length = static_cast<int>(offsets[lane].constant - run->first.constant) + 1;
    run->lanes.push_back(lane);
  }
  return runs;
}

}  // namespace

Expr load_by_pattern(const Expr& load, const Expr& lane, int lanes) {
  std::vector<Linear> offsets;
  for (const Expr& offset : in_each_lane(load->operands[0], lane, lanes))
    offsets.push_back(Linear::of(offset));
  const std::vector<Run> runs = runs_through(offsets);
  if (runs.size() > max_runs || 2 * runs.size() > offsets.size()) return {};

  Expr result;
  for (const auto& [first, length, own] : runs) {
    std::vector<int> elements(lanes);
    std::vector<int> blend = lane_range(0, lanes);
    for (const int i : own) {
      elements[i] = static_cast<int>(offsets[i].constant - first.constant);
      blend[i] += lanes;
    }
    const Expr place = length > 1 ? make_ramp(first.expr(), make_index(1), length) : first.expr();
    const Expr loaded = make_load(buffer_of(load), {place}, load->value);
    const Expr part =
        length > 1 ? make_shuffle({loaded}, std::move(elements)) : make_broadcast(loaded, lanes);
    result = result.defined() ? make_shuffle({result, part}, std::move(blend)) : part;
  }
  return result;
}

Expr consecutive_parts(const Expr& word, const Expr& lane, const Expr& part) {
  const auto count = std::ssize(word->operands);
  const auto along_parts = [&](const Expr& operand, std::int64_t number) {
    return rewrite(operand, [&](const Expr& e) {
      if (e->op != Op::Load) return e;
      const Linear offset = Linear::of(e->operands[0]);
      if (offset.coefficient_of(lane) != count) return e;
      const Linear first = offset - Linear::atom(lane, count) - number;
      return with_operands(e, {(first + Linear::atom(part)).expr()});
    });
  };
  Expr each = along_parts(word->operands[0], 0);
  for (std::int64_t i = 1; i < count; ++i) {
    if (!along_parts(word->operands[i], i).same_as(each)) return {};
  }
  return uses(each, lane) ? Expr() : each;
}

Expr condition_by_pattern(const Expr& condition, const Expr& lane, int lanes) {
  std::vector<int> picks;
  for (const Expr& holds : in_each_lane(condition, lane, lanes)) {
    if (!is_const(holds)) return {};
    picks.push_back(holds->value != 0 ? lanes : 0);
  }
  if (picks.empty()) return {};
  return make_shuffle({make_broadcast(false, lanes), make_broadcast(true, lanes)},
                      std::move(picks));
}

}  // namespace texc::lowering
