// Each statement of a vector loop becomes one on vectors. An index that is linear in the lane
// becomes a ramp, and a guard that differs among lanes becomes a mask:
//
//     vectorized for v in 0..8:            if 0 < n - at:
//       if at + v < n:              ->       mask = ramp(0, 1) < n - at
//         Y[at + v] = 2 * X[at + v]          Y[ramp(at, 1), mask] = 2 * X[ramp(at, 1), mask]
//
// A store that combines all lanes into one element reduces them by a tree of shuffles.

#include <algorithm>
#include <bit>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/cpu/lane_patterns.h"
#include "lower/cpu/lane_runs.h"
#include "lower/cpu/passes.h"
#include "schedule/borders.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// The lanes that are running. An undefined mask is all of them.
Expr both(const Expr& mask, const Expr& more) {
  if (!mask.defined() || !more.defined()) return mask.defined() ? mask : more;
  return mask & more;
}

/// Turns the scalar expressions of one vector loop into vectors.
class Widener {
 public:
  Widener(Expr lane, int lanes, Expr mask)
      : lane_(std::move(lane)), lanes_(lanes), mask_(std::move(mask)) {}

  /// `e` for all lanes; still a scalar if it is the same in each.
  Expr operator()(const Expr& e) { return widen(e, always_); }
  Expr vector(const Expr& e) { return make_broadcast((*this)(e), lanes_); }

 private:
  /// The lanes that the selects around an expression choose, and what has been widened for them.
  struct Choice {
    Expr mask;
    const Choice* outer = nullptr;  ///< It runs wherever this does, so its work may be reused.
    Substitution done = {};
  };

  Expr widen(const Expr& e, Choice& choice) {
    Choice& home = e->needs_guard ? choice : always_;
    for (const Choice* around = &home; around != nullptr; around = around->outer) {
      if (const auto known = around->done.find(e); known != around->done.end())
        return known->second;
    }
    Expr result = uses(e, lane_) ? widen_varying(e, home) : only_if_chosen(e, home);
    return home.done[e] = std::move(result);
  }

  Expr only_if_chosen(const Expr& e, const Choice& choice) const {
    if (!choice.mask.defined() || !e->needs_guard) return e;
    return select(make(Op::AnyLane, Bool, {both(mask_, choice.mask)}), e, make_const(e->type, 0));
  }

  Expr by_pattern(const Expr& e, const Choice& choice) const {
    if (e->op == Op::Eq || e->op == Op::Ne || e->op == Op::Lt || e->op == Op::Le)
      return condition_by_pattern(e, lane_, lanes_);
    const bool is_whole_load = e->op == Op::Load && !mask_.defined() && !choice.mask.defined();
    return is_whole_load ? load_by_pattern(e, lane_, lanes_) : Expr();
  }

  Expr widen_varying(const Expr& e, Choice& choice) {
    const auto wide = [&](const Expr& operand) {
      return make_broadcast(widen(operand, choice), lanes_);
    };
    const Type type(e.dtype(), lanes_);
    if (const std::optional<Linear> stride = e->is_index ? stride_of(e, lane_) : std::nullopt) {
      const Linear first = Linear::of(e) - *stride * Linear::atom(lane_);
      return make_ramp(only_if_chosen(first.expr(), choice), only_if_chosen(stride->expr(), choice),
                       lanes_);
    }
    if (const std::optional<Boundary> boundary = boundary_of(e, lane_)) {
      // Lane numbers compare in 32 bits, at twice the rate of indices.
      const Expr numbers = make_ramp(make_const(Int32, 0), make_const(Int32, 1), lanes_);
      const Expr count = make_broadcast(cast(clamp(boundary->step, 0, lanes_), Int32), lanes_);
      return boundary->holds_before ? numbers < count : count <= numbers;
    }

    if (e->op == Op::Word && !mask_.defined() && !choice.mask.defined()) {
      const Expr part = make_variable(name_of(lane_), Variable::Kind::Axis);
      const int parts = lanes_ * static_cast<int>(e->operands.size());
      if (const Expr each = consecutive_parts(e, lane_, part); each.defined())
        return make(Op::Bitcast, type, {Widener(part, parts, {}).vector(each)});
    }
    if (Expr known = by_pattern(e, choice); known.defined()) return known;
    if (const Expr runs = e->op == Op::Load ? load_by_runs(e, lane_, lanes_) : Expr();
        runs.defined())
      return widen(runs, choice);

    const std::vector<Expr>& in = e->operands;
    std::vector<Expr> operands;
    switch (e->op) {
      case Op::And:
      case Op::Or:
      case Op::Select: return widen_choice(e, choice);
      case Op::Load:
        operands = {widen_offset(in[0], choice)};
        if (const Expr mask = both(mask_, choice.mask); mask.defined()) {
          operands.push_back(mask);
        }
        break;
      case Op::Bounded: {
        const Expr mask = both(mask_, choice.mask);
        operands = {wide(in[0]), in[1], mask.defined() ? mask : wide(true)};
        std::transform(in.begin() + 3, in.end(), std::back_inserter(operands), wide);
        break;
      }
      default: std::ranges::transform(in, std::back_inserter(operands), wide);
    }
    if (e->op == Op::Cast && operands[0]->op == Op::Ramp && is_integer(e.dtype()) &&
        in[0].dtype() == Int64) {
      return make_ramp(cast(operands[0]->operands[0], e.dtype()),
                       cast(operands[0]->operands[1], e.dtype()), lanes_);
    }
    return make(e->op, type, std::move(operands), e->value, e->payload);
  }

  /// An index that data shifts, as in `X[lane + delay[k]]`, is still a ramp. Its lanes are checked
  /// one by one only if they are not all in range.
  Expr widen_offset(const Expr& offset, Choice& choice) {
    std::vector<Term> terms = Linear::of(offset).terms;
    std::erase_if(terms, [&](const Term& term) { return !uses(term.atom, lane_); });
    if (terms.size() != 1 || terms[0].atom->op != Op::Bounded ||
        !has_unit_stride(terms[0].atom->operands[0], lane_))
      return make_broadcast(widen(offset, choice), lanes_);
    const auto& [checked, stride] = terms[0];
    const Expr first = widen(substitute(checked->operands[0], {{lane_, make_index(0)}}), choice);
    const Expr start = select(0 <= first && first <= checked->operands[1] - lanes_, first,
                              make_shuffle({widen(checked, choice)}, {0}));
    const Expr rest = widen((Linear::of(offset) - Linear::atom(checked, stride)).expr(), choice);
    return make_ramp(rest + start * stride, make_index(stride), lanes_);
  }

  Expr widen_choice(const Expr& e, Choice& choice) {
    const Expr condition = widen(e->operands[0], choice);
    const bool varies = condition->type.is_vector();
    std::vector<Expr> sides;
    for (std::size_t i = 1; i < e->operands.size(); ++i) {
      Choice inner{choice.mask, &choice};
      if (varies && e->operands[i]->needs_guard)
        inner.mask = both(choice.mask, i == 1 && e->op != Op::Or ? condition : !condition);
      sides.push_back(make_broadcast(widen(e->operands[i], inner), lanes_));
    }
    if (e->op == Op::Select) return select(condition, sides[0], sides[1]);
    if (varies) return e->op == Op::And ? condition & sides[0] : condition | sides[0];
    return e->op == Op::And ? select(condition, sides[0], false)
                            : select(condition, true, sides[0]);
  }

  Expr lane_;
  int lanes_;
  Expr mask_;
  Choice always_;  ///< What runs whatever any select chooses.
};

/// Combines the lanes of `values` into one, in a tree that keeps their order if that matters.
std::vector<Expr> combine_lanes(std::vector<Expr> values, const Combiner& combiner) {
  const int given = values.front()->type.lanes;
  int lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(given)));
  for (std::size_t i = 0; lanes != given && i < values.size(); ++i) {
    values[i] = make_shuffle({values[i], make_broadcast(combiner.identity[i], given)},
                             lane_range(0, lanes));
  }
  while (lanes > 1) {
    lanes /= 2;
    const int step = combiner.commutative ? 1 : 2;
    std::vector<Expr> earlier;
    std::vector<Expr> later;
    for (const Expr& value : values) {
      earlier.push_back(make_shuffle({value}, lane_range(0, lanes, step)));
      later.push_back(
          make_shuffle({value}, lane_range(combiner.commutative ? lanes : 1, lanes, step)));
    }
    values = combiner(earlier, later);
  }
  return values;
}

class LoopVectorizer {
 public:
  explicit LoopVectorizer(const For& loop)
      : lane_(loop.variable), lanes_(static_cast<int>(loop.end->value)) {}

  /// `mask` limits everything; `store_mask` leaves out the guards that stores may overrun.
  Block vectorize(const Block& block, const Expr& mask, const Expr& store_mask) {
    Block out;
    for (const Statement& statement : block) {
      if (const auto* store = statement.as<Store>()) {
        out.emplace_back(vectorize(*store, mask, store_mask));
      } else {
        out.emplace_back(vectorize(std::get<If>(statement), mask, store_mask));
      }
    }
    return out;
  }

 private:
  If vectorize(const If& guard, const Expr& mask, const Expr& store_mask) {
    ensure(guard.otherwise.empty(), "a guard in a vector loop has one side");
    Widener widen(lane_, lanes_, mask);
    const Expr condition = widen(guard.condition);
    if (!condition->type.is_vector())
      return {condition, If::Kind::Plain, vectorize(guard.body, mask, store_mask)};

    // What is the same in every lane is not masked, so some lane must be running.
    const Expr inner = both(mask, condition);
    Expr any = make(Op::AnyLane, Bool, {inner});
    if (const auto boundary = boundary_of(guard.condition, lane_); boundary && !mask.defined()) {
      any = boundary->holds_before ? boundary->step > 0 : boundary->step < lanes_;
    }
    guards_.push_back(guard.condition);
    Block body =
        vectorize(guard.body, inner,
                  guard.kind == If::Kind::Overhang ? store_mask : both(store_mask, condition));
    guards_.pop_back();
    return {any, If::Kind::Plain, std::move(body)};
  }

  /// Whether the guards leave one lane, so that simplification has put its number in.
  bool is_one_lane() const {
    Simplifier simplifier;
    Simplifier::Scope scope(simplifier, lane_, make_index(0), make_index(lanes_));
    scope.assume(conjunction(guards_));
    return is_const(simplifier(lane_));
  }

  bool uses_lane(const std::vector<Expr>& values) const {
    return std::ranges::any_of(values, [&](const Expr& e) { return uses(e, lane_); });
  }

  Store vectorize(const Store& store, const Expr& mask, const Expr& store_mask) const {
    Widener widen(lane_, lanes_, mask);
    Store out = store;
    // In code that never runs, simplification may give lanes that differ the same place: a row
    // length is 0 there. They store in order, as the steps of the loop would.
    if (uses(store.targets.front(), lane_) || (!store.combiner && uses_lane(store.values))) {
      for (Expr& value : out.values) value = widen.vector(value);
      for (Expr& target : out.targets) {
        std::vector<Expr> operands{widen.vector(target->operands[0])};
        if (store_mask.defined()) operands.push_back(store_mask);
        target = make_load(buffer_of(target), std::move(operands));
      }
    } else if (store.combiner && (!is_one_lane() || uses_lane(store.values))) {
      for (std::size_t i = 0; i < out.values.size(); ++i) {
        out.values[i] = widen.vector(out.values[i]);
        if (mask.defined())
          out.values[i] =
              select(mask, out.values[i], make_broadcast(store.combiner->identity[i], lanes_));
      }
      out.values = combine_lanes(out.values, *store.combiner);
    }
    return out;
  }

  Expr lane_;
  int lanes_;
  std::vector<Expr> guards_;  ///< Those around the statement that tell lanes apart.
};

bool only_stores(const If& guard) {
  const auto is_store = [](const Statement& s) { return s.as<Store>() != nullptr; };
  return guard.otherwise.empty() && std::ranges::all_of(guard.body, is_store);
}

/// The unrolled steps of a tile have the same guard. Under one, they share their loads.
void append_under_one_guard(Block& block, Statement statement) {
  auto* last = block.empty() ? nullptr : block.back().as<If>();
  auto* next = statement.as<If>();
  if (last != nullptr && next != nullptr && last->condition.same_as(next->condition) &&
      !last->condition->reads_memory && only_stores(*last) && only_stores(*next)) {
    append(last->body, std::move(next->body));
  } else {
    block.push_back(std::move(statement));
  }
}

}  // namespace

void vectorize_loops(Block& block) {
  Block out;
  for (Statement& statement : block) {
    if (const auto* loop = statement.as<For>(); loop != nullptr && loop->kind == LoopKind::Vector) {
      for (Statement& step : LoopVectorizer(*loop).vectorize(loop->body, {}, {}))
        append_under_one_guard(out, std::move(step));
    } else {
      for_each_block(statement, vectorize_loops);
      out.push_back(std::move(statement));
    }
  }
  block = std::move(out);
}

}  // namespace texc::lowering
