// The simplifier and the analysis of bounds, on random expressions inside random loop nests,
// against the interpreter's arithmetic. --gtest_random_seed=N draws others.

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "fuzz/random.h"
#include "interpreter/scalar.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

using Point = ExprMap<std::int64_t>;

std::int64_t evaluate(const Expr& e, const Point& point) {
  if (e->op == Op::Const || e->op == Op::Literal) return e->value;
  if (e->op == Op::Var) return point.at(e);
  const auto operand = [&](std::size_t i) { return evaluate(e->operands[i], point); };
  const std::int64_t a = operand(0);
  if (e->op == Op::Select) return operand(a != 0 ? 1 : 2);
  if (e->op == Op::And || e->op == Op::Or) return (a != 0) == (e->op == Op::And) ? operand(1) : a;
  const DType dtype = e->operands[0].dtype();
  if (e->op == Op::Cast) return interpreter::convert(dtype, e.dtype(), {a}).bits;
  const std::int64_t b = e->operands.size() > 1 ? operand(1) : a;
  // Code for a division with this mark would give anything.
  const bool is_natural = (e->op == Op::FloorDiv || e->op == Op::Mod) && e->value == Mark::Natural;
  if (is_natural && (a < 0 || b <= 0)) return 987654321;
  return interpreter::arithmetic(e->op, dtype, {a}, {b}).bits;
}

/// Three loops, each with bounds that may use the sizes and the loops around it, and a condition.
class Algebra : public ::testing::Test {
 protected:
  /// Tries `holds` on random expressions, and shows the least part of one for which it fails.
  void check(bool on_conditions, const std::function<bool(const Expr&)>& holds) {
    for (int nest = 0; nest < 300; ++nest) {
      draw_nest();
      for (int trial = 0; trial < 10 && !points.empty(); ++trial) {
        Expr e = on_conditions ? condition(static_cast<int>(random.below(3))) : index(4);
        if (holds(e)) continue;
        const auto fails = [&](const Expr& part) { return part->type == e->type && !holds(part); };
        for (auto part = std::ranges::find_if(e->operands, fails); part != e->operands.end();
             part = std::ranges::find_if(e->operands, fails)) {
          e = Expr(*part);
        }
        FAIL() << to_string(e) << ", which simplifies to " << to_string(simplified(e)) << place();
      }
    }
  }

  Expr simplified(const Expr& e) const {
    Simplifier simplifier;
    Simplifier::Scope scope(simplifier);
    for (const Axis& loop : loops)
      scope.assume_range(loop, simplifier(loop.lo()), simplifier(loop.hi()));
    scope.assume(simplifier(known));
    return simplifier(e);
  }

  bool everywhere(const Expr& claim) const {
    return std::ranges::all_of(points, [&](const Point& at) { return evaluate(claim, at) != 0; });
  }

  fuzz::Random random{static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed))};
  std::vector<Axis> loops;
  /// Some of those inside the loops where `known` holds.
  std::vector<Point> points;
  Expr known;

 private:
  Expr constant() { return make_index(random.pick({1, 2, 2, 3, 4, 4, 6, 8, 16, 0, -1, -3})); }

  Expr leaf() {
    if (random.one_in(25)) return data_;
    if (loops.empty() || random.one_in(3)) return random.pick<Expr>({n_, m_, constant()});
    return random.pick(loops);
  }

  Expr index(int depth) {
    if (depth == 0) return leaf();
    const Expr a = index(random.one_in(3) ? depth / 2 : depth - 1);
    const Expr b = random.one_in(2) ? constant() : index(static_cast<int>(random.below(depth)));
    switch (random.below(17)) {
      case 0:
      case 1:
      case 2: return a + b;
      case 3: return a - b;
      case 4: return a * b;
      case 5: return a * constant() + b;
      case 6:
      case 7: return floordiv(a, b);
      case 8:
      case 9: return a % b;
      case 10: return floordiv(a, b) * b + a % (random.one_in(2) ? b : leaf());
      case 11: return minimum(a, b);
      case 12: return maximum(a, b);
      case 13: return select(condition(depth - 1), a, b);
      case 14: return -a;
      case 15: {
        const Expr c = leaf();
        const Expr row = floordiv(a, random.one_in(4) ? leaf() : b * c) * c + floordiv(a, b) % c;
        return random.one_in(2) ? row : row * b + a % b;
      }
      default: {
        const DType narrow = random.pick({Int8, UInt8, Int32});
        return cast(cast(a, narrow) * cast(b, narrow) + 100, Int64);
      }
    }
  }

  Expr condition(int depth) {
    const Expr a = index(depth);
    const Expr b = index(static_cast<int>(random.below(depth + 1)));
    Expr one = random.pick({a < b, a <= b, a == b, a != b, a >= 0, a < n_});
    if (depth == 0 || random.one_in(2)) return one;
    const Expr other = condition(depth - 1);
    return random.pick({!one, one && other, one || other, !(one || other), !(one && other)});
  }

  void draw_nest() {
    loops.clear();
    for (const char* name : {"i", "j", "k"}) {
      const Expr lo = random.one_in(3) ? index(1) : make_index(0);
      const Expr extent =
          random.pick({n_, m_, n_ * m_, floordiv(n_ + 3, 4), make_index(4), index(2)});
      loops.push_back(reduce_axis(lo, random.one_in(2) ? lo + extent : extent, name));
    }
    known = random.one_in(3) ? Expr(true) : condition(1);
    points.clear();
    for (int tries = 0; tries < 60 && points.size() < 24; ++tries) {
      Point at{{n_, random.below(12)}, {m_, random.below(5)}};
      at[data_] = random.pick({std::int64_t{-2}, std::int64_t{5}, INT64_MAX, INT64_MIN});
      const auto enter = [&](const Axis& loop) {
        const std::int64_t lo = evaluate(loop.lo(), at);
        const std::int64_t hi = evaluate(loop.hi(), at);
        if (lo >= hi || lo < -1000 || hi > 1000) return false;
        at[loop] = random.pick({lo, hi - 1, random.between(lo, hi - 1)});
        return true;
      };
      if (std::ranges::all_of(loops, enter) && evaluate(known, at) != 0) points.push_back(at);
    }
  }

  std::string place() const {
    std::string text;
    for (const Axis& loop : loops)
      text +=
          "\n  for " + name_of(loop) + " in " + to_string(loop.lo()) + ".." + to_string(loop.hi());
    return text + "\n  if " + to_string(known);
  }

  Expr n_ = var("n");
  Expr m_ = var("m");
  /// Arithmetic on it may wrap.
  Expr data_ = make_variable("data", Variable::Kind::Value);
};

TEST_F(Algebra, SimplifyingKeepsEveryValue) {
  for (const bool on_conditions : {false, true})
    check(on_conditions, [&](const Expr& e) { return everywhere(simplified(e) == e); });
}

TEST_F(Algebra, IntervalsHoldEveryValue) {
  check(false, [&](const Expr& e) {
    for (auto first = loops.begin(); first != loops.end(); ++first) {
      Simplifier simplifier;
      const Interval range = interval_of(e, {first, loops.end()}, simplifier);
      for (const Expr& end : {range.lowest, range.highest}) {
        if (end.defined() && uses_any(end, {first, loops.end()})) return false;
      }
      if (range.lowest.defined() && !everywhere(range.lowest <= e)) return false;
      if (range.highest.defined() && !everywhere(e <= range.highest)) return false;
    }
    return true;
  });
}

TEST_F(Algebra, StridesAreConstantAlongTheirLoop) {
  check(false, [&](const Expr& e) {
    const Expr& k = loops.back();
    const std::optional<Linear> stride = e->is_index ? stride_of(e, k) : std::nullopt;
    return !stride || everywhere(substitute(e, {{k, make_index(0)}}) + stride->expr() * k == e);
  });
}

TEST_F(Algebra, BoundariesSplitTheirLoop) {
  check(true, [&](const Expr& e) {
    const std::optional<Linear> slack = slack_of(e);
    const std::optional<Boundary> edge = boundary_of(e, loops.back());
    return (!slack || everywhere(as_comparison(*slack) == e)) &&
           (!edge || everywhere(((loops.back() < edge->step) == edge->holds_before) == e));
  });
}

}  // namespace
}  // namespace texc::ir
