#include "measure/index_ranges.h"

#include <algorithm>
#include <set>

#include "ir/integer_ops.h"
#include "ir/interval.h"

namespace texc::measure {
namespace {

using namespace ir;

using Nest = std::shared_ptr<const std::vector<Axis>>;

/// Shared subexpressions could be asked for exponentially many ranges; real programs ask for few.
constexpr int max_demands_per_node = 16;
/// Ranges are clamped to this, and factors to its square root, so that no arithmetic overflows.
constexpr std::int64_t far = std::int64_t{1} << 40;
constexpr std::int64_t max_factor = std::int64_t{1} << 20;

/// `e`, inside the loops `nest`, should lie in `range`.
struct Demand {
  Expr e;
  Nest nest;
  IndexRange range;
};

/// Passes demands back from indices to the placeholders that feed them.
class Propagator {
 public:
  explicit Propagator(Substituter& with_sizes) : with_sizes_(with_sizes) {}

  /// The accesses of a stage make demands. Its comparisons with axes, as in `ids[k] == i`, hint.
  void collect_from(const Stage& stage, std::vector<Demand>& demands, std::vector<Demand>& hints) {
    const Nest nest = nest_of(stage);
    for (std::size_t d = 0; d < stage.index.size(); ++d) {
      demand_index(with_sizes_(stage.index[d]), stage.shape[d], nest, demands);
    }
    visit(with_sizes_(stage.expressions()), [&](const Expr& e) {
      if (e->op == Op::Read) {
        for (std::size_t d = 0; d < e->operands.size(); ++d) {
          demand_index(e->operands[d], tensor_of(e).shape()[d], nest, demands);
        }
      } else if ((e->op == Op::Eq || e->op == Op::Lt || e->op == Op::Le) && e->reads_memory &&
                 is_integer(e->operands[0].dtype())) {
        for (const int side : {0, 1}) {
          const std::optional<IndexRange> other = range_of(e->operands[1 - side], nest);
          if (other && other->least < other->most)
            hints.push_back({e->operands[side], nest, *other});
        }
      }
    });
  }

  IndexRanges solve(std::vector<Demand> demands) {
    pending_ = std::move(demands);
    asked_.clear();
    while (!pending_.empty()) {
      const Demand demand = std::move(pending_.back());
      pending_.pop_back();
      if (is_new(demand)) pass_back(demand);
    }
    return std::exchange(ranges_, {});
  }

 private:
  /// All of a stage's axes, those of its reductions too, outermost first.
  Nest nest_of(const Stage& stage) {
    Nest& nest = nests_[&stage];
    if (nest) return nest;
    std::vector<Axis> axes;
    for (const Axis& axis : stage.axes) {
      axes.emplace_back(axis, with_sizes_(axis.lo()), with_sizes_(axis.hi()));
    }
    const std::vector<Expr> reductions = collect(with_sizes_(stage.expressions()), Op::Reduce);
    ExprSet seen;
    for (std::size_t i = reductions.size(); i-- > 0;) {
      for (const Axis& axis : Reduction::of(reductions[i]).axes) {
        if (seen.insert(axis).second) axes.push_back(axis);
      }
    }
    return nest = std::make_shared<const std::vector<Axis>>(std::move(axes));
  }

  static bool is_data(const Expr& e, const Nest& nest) {
    return e->reads_memory || std::ranges::any_of(*nest, [&](const Axis& axis) {
             return (axis.lo()->reads_memory || axis.hi()->reads_memory) && uses(e, axis);
           });
  }

  /// The range of an expression that no data decides.
  static std::optional<IndexRange> range_of(const Expr& e, const Nest& nest) {
    if (is_data(e, nest)) return std::nullopt;
    Simplifier simplifier;
    const Interval interval = interval_of(cast(e, Int64), *nest, simplifier);
    if (!interval.bounded()) return std::nullopt;
    const std::optional<std::int64_t> least = to_integer(interval.lowest);
    const std::optional<std::int64_t> most = to_integer(interval.highest);
    if (!least || !most) return std::nullopt;
    return IndexRange{std::clamp(*least, -far, far), std::clamp(*most, -far, far)};
  }

  void demand_index(const Expr& index, const Expr& extent, const Nest& nest,
                    std::vector<Demand>& to) {
    if (!is_data(index, nest)) return;
    if (const std::optional<IndexRange> size = range_of(with_sizes_(extent), nest)) {
      to.push_back({index, nest, {0, size->most - 1}});
    }
  }

  bool is_new(const Demand& demand) {
    auto& asked = asked_[demand.e];
    return asked.size() < max_demands_per_node &&
           asked.emplace(demand.range.least, demand.range.most, demand.range.sorted).second;
  }

  void ask(const Demand& from, const Expr& e, std::int64_t least, std::int64_t most) {
    if (!is_integer(e.dtype()) || !is_data(e, from.nest)) return;
    pending_.push_back(
        {e,
         from.nest,
         {std::clamp(least, -far, far), std::clamp(most, -far, far), from.range.sorted}});
  }

  void pass_back(const Demand& demand) {
    const std::vector<Expr>& operands = demand.e->operands;
    const auto [least, most, sorted] = demand.range;
    switch (demand.e->op) {
      case Op::Read: through_read(demand); break;
      case Op::Var: through_axis(demand); break;
      case Op::Add:
      case Op::Sub: through_sum(demand); break;
      case Op::Mul:
      case Op::FloorDiv:
      case Op::Mod: through_factor(demand); break;
      case Op::Cast:
      case Op::Abs:
      case Op::Min:
      case Op::Max:
      case Op::Select:
        for (const Expr& operand : operands) ask(demand, operand, least, most);
        break;
      default: break;
    }
  }

  void through_read(const Demand& demand) {
    const Tensor tensor = tensor_of(demand.e);
    const Stage& stage = *tensor.stage();
    if (stage.kind == StageKind::Compute) {
      pending_.push_back(
          {with_sizes_(stage.values[tensor.output()]), nest_of(stage), demand.range});
    }
    // A demand for negative values comes from the wrapping side of select(i < 0, i + n, i).
    if (stage.kind != StageKind::Placeholder || demand.range.most < 0) return;
    IndexRange& range = ranges_.try_emplace(&stage, IndexRange{0, far}).first->second;
    const IndexRange both{std::max(range.least, demand.range.least),
                          std::min(range.most, demand.range.most),
                          range.sorted || demand.range.sorted};
    if (both.least <= both.most) range = both;
  }

  void through_axis(Demand demand) {
    for (const Axis& axis : *demand.nest) {
      if (!axis.same_as(demand.e)) continue;
      const std::vector<Expr> ends = collect({axis.hi()}, Op::Read);
      demand.range.sorted =
          std::ranges::any_of(collect({axis.lo()}, Op::Read), [&](const Expr& start) {
            return std::ranges::any_of(
                ends, [&](const Expr& end) { return end->payload == start->payload; });
          });
      ask(demand, axis.lo(), demand.range.least, demand.range.most + 1);
      ask(demand, axis.hi(), demand.range.least, demand.range.most + 1);
    }
  }

  void through_sum(const Demand& demand) {
    const auto [least, most, sorted] = demand.range;
    const Expr& a = demand.e->operands[0];
    const Expr& b = demand.e->operands[1];
    const std::optional<IndexRange> left = range_of(a, demand.nest);
    const std::optional<IndexRange> right = range_of(b, demand.nest);
    const bool adds = demand.e->op == Op::Add;
    if (right && adds) {
      ask(demand, a, least - right->least, most - right->most);
    } else if (right) {
      ask(demand, a, least + right->most, most + right->least);
    } else if (left && adds) {
      ask(demand, b, least - left->least, most - left->most);
    } else if (left) {
      ask(demand, b, left->most - most, left->least - least);
    } else if (adds) {  // Both are data, so each gets half of the room.
      ask(demand, a, least, least + (most - least) / 2);
      ask(demand, b, 0, (most - least + 1) / 2);
    } else {
      ask(demand, a, least + (most - least) / 2, most);
      ask(demand, b, 0, (most - least) / 2);
    }
  }

  void through_factor(const Demand& demand) {
    const Op op = demand.e->op;
    const std::size_t data = op == Op::Mul && is_data(demand.e->operands[1], demand.nest) ? 1 : 0;
    const std::optional<IndexRange> other = range_of(demand.e->operands[1 - data], demand.nest);
    if (!other || other->most <= 0) return;
    const Expr& e = demand.e->operands[data];
    const std::int64_t least = std::max<std::int64_t>(demand.range.least, 0);
    const std::int64_t factor = other->most;
    if (op == Op::Mul) {
      ask(demand, e, ceil_div(least, factor), demand.range.most / factor);
    } else if (op == Op::Mod) {
      if (demand.range.most < factor - 1) ask(demand, e, least, demand.range.most);
    } else if (factor <= max_factor) {
      ask(demand, e, least * factor, (demand.range.most + 1) * factor - 1);
    }
  }

  Substituter& with_sizes_;
  std::map<const Stage*, Nest> nests_;
  std::vector<Demand> pending_;
  ExprMap<std::set<std::tuple<std::int64_t, std::int64_t, bool>>> asked_;
  IndexRanges ranges_;
};

}  // namespace

IndexRanges index_ranges(const Graph& graph, Substituter& with_sizes) {
  Propagator propagator(with_sizes);
  std::vector<Demand> demands;
  std::vector<Demand> hints;
  for (const StagePtr& stage : graph.stages) propagator.collect_from(*stage, demands, hints);
  IndexRanges ranges = propagator.solve(std::move(demands));
  ranges.merge(propagator.solve(std::move(hints)));
  return ranges;
}

}  // namespace texc::measure
