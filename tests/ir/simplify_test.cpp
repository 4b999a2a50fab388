#include "ir/simplify.h"

#include <gtest/gtest.h>

#include <random>

#include "ir/interval.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

/// Written apart from the simplifier's own folding.
std::int64_t evaluate(const Expr& e, const ExprMap<std::int64_t>& values) {
  if (e->op == Op::Const) return e->value;
  if (e->op == Op::Var) return values.at(e);
  const std::int64_t a = evaluate(e->operands[0], values);
  const std::int64_t b = e->operands.size() > 1 ? evaluate(e->operands[1], values) : 0;
  const std::int64_t rest = b == 0 ? 0 : (a % b + b) % b;
  if ((e->op == Op::FloorDiv || e->op == Op::Mod) && e->value == natural) {
    EXPECT_TRUE(a >= 0 && b > 0) << to_string(e) << " is marked natural";
  }
  switch (e->op) {
    case Op::Neg: return -a;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::FloorDiv: return b == 0 ? 0 : (a - rest) / b;
    case Op::Mod: return rest;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Select: return a != 0 ? b : evaluate(e->operands[2], values);
    case Op::Not: return static_cast<std::int64_t>(a == 0);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Eq: return static_cast<std::int64_t>(a == b);
    case Op::Ne: return static_cast<std::int64_t>(a != b);
    case Op::Lt: return static_cast<std::int64_t>(a < b);
    default: return static_cast<std::int64_t>(a <= b);
  }
}

/// Three loops, as a split with a tail and a triangular reduction make them.
class Loops : public ::testing::Test {
 protected:
  Expr index(int depth) {
    const int kind = depth == 0 ? draw(5) : draw(16);
    if (kind == 0) return make_index(draw(13) - 4);
    if (kind < 5) return std::vector<Expr>{n, outer, inner, k}[kind - 1];
    const Expr a = index(depth - 1);
    const Expr b = draw(2) == 0 ? make_index(1 << draw(4)) : index(depth - 1);
    switch (kind) {
      case 5:
      case 6:
      case 7: return a + b;
      case 8: return a - b;
      case 9:
      case 10: return a * b;
      case 11: return floordiv(a, b);
      case 12: return a % b;
      case 13: return minimum(a, b);
      case 14: return maximum(a, b);
      default: return select(condition(depth - 1), a, b);
    }
  }

  Expr condition(int depth) {
    const Expr a = index(depth);
    const Expr b = index(depth);
    return std::vector<Expr>{a < b,    a <= b,         a == b,           a != b,
                             !(a < b), a < b && b < n, !(a < 0 || b < a)}[draw(7)];
  }

  ExprMap<std::int64_t> random_point() {
    const std::int64_t size = 1 + draw(20);
    const std::int64_t lane = draw(4);
    return {{n, size},
            {outer, draw(static_cast<int>(size + 3) / 4)},
            {inner, lane},
            {k, lane - 2 + draw(3)}};
  }

  int draw(int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); }

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  Expr n = var("n");
  Axis outer = axis(floordiv(n + 3, 4), "outer");
  Axis inner = axis(4, "inner");
  Axis k = reduce_axis(inner - 2, inner + 1, "k");
};

TEST_F(Loops, SimplifyingKeepsEveryValue) {
  for (int trial = 0; trial < 6000; ++trial) {
    const Expr known = condition(1);
    const Expr e = trial % 2 == 0 ? index(4) : condition(3);
    Simplifier simplifier;
    Simplifier::Scope scope(simplifier);
    for (const Axis& loop : {outer, inner, k})
      scope.assume_range(loop, simplifier(loop.lo()), simplifier(loop.hi()));
    scope.assume(simplifier(known));
    const Expr simple = simplifier(e);
    for (int i = 0; i < 12; ++i) {
      const ExprMap<std::int64_t> point = random_point();
      if (evaluate(known, point) == 0) continue;
      ASSERT_EQ(evaluate(simple, point), evaluate(e, point))
          << to_string(e) << " became " << to_string(simple) << " where " << to_string(known);
    }
  }
}

TEST_F(Loops, IntervalsHoldEveryValue) {
  for (int trial = 0; trial < 4000; ++trial) {
    const Expr e = index(3);
    Simplifier simplifier;
    const Interval range = interval_of(e, {inner, k}, simplifier);
    for (int i = 0; i < 12 && range.bounded(); ++i) {
      const ExprMap<std::int64_t> point = random_point();
      ASSERT_FALSE(uses_any(range.lowest + range.highest, {inner, k}));
      ASSERT_LE(evaluate(range.lowest, point), evaluate(e, point)) << to_string(e);
      ASSERT_GE(evaluate(range.highest, point), evaluate(e, point)) << to_string(e);
    }
  }
}

TEST_F(Loops, ProvesWhatLoweringNeeds) {
  const Expr m = var("m");
  const Axis fused = axis(n * m, "fused");
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& loop : {outer, inner, fused})
    scope.assume_range(loop, loop.lo(), simplifier(loop.hi()));
  const auto text = [&](const Expr& e) { return to_string(simplifier(e)); };
  EXPECT_EQ(text(outer * 4 < n), "true");
  EXPECT_EQ(text(outer * 4 + inner < n), "outer * 4 + inner < n");
  EXPECT_EQ(text(floordiv(outer * 4 + inner, 4)), "outer");
  EXPECT_EQ(text((outer * 4 + inner) % 4), "inner");
  EXPECT_EQ(text(floordiv(outer * 4 + inner, 8)), "outer // 2");
  EXPECT_EQ(text(floordiv(fused, m) * m + fused % m), "fused");
  EXPECT_EQ(text(floordiv(fused, m) < n && fused % m < m), "true");
  EXPECT_EQ(text(minimum(inner, 3) + 0 * n), "inner");
}

TEST(Simplify, LeavesFloatsAndDataAlone) {
  const Expr x = make_variable("x", Variable::Kind::Value, Float32);
  const Expr data = make_variable("data", Variable::Kind::Value, Int64);
  for (const Expr& e :
       {x * 0, make(Op::Sub, Float32, {x, x}), data + 1 > data, floordiv(data * 2, 2)}) {
    EXPECT_TRUE(simplify(e).same_as(e)) << to_string(e);
  }
}

}  // namespace
}  // namespace texc::ir
