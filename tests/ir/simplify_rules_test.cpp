// Each rule, on every small expression that it applies to, against the interpreter's arithmetic.

#include "ir/simplify_rules.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "interpreter/scalar.h"

namespace texc::ir {
namespace {

using interpreter::Scalar;

constexpr std::array types{Bool,  Int8,   UInt8,   Int32,   UInt32,
                           Int64, UInt64, Float16, Float32, Float64};
constexpr std::array comparisons{Op::Eq, Op::Ne, Op::Lt, Op::Le};

std::vector<Expr> constants_of(DType dtype) {
  if (dtype == Bool) return {false, true};
  std::vector<Expr> all;
  if (is_float(dtype)) {
    for (const double x : {0.0, -0.0, 1.5, -HUGE_VAL, std::nan("")})
      all.push_back(make_float(dtype, x));
    return all;
  }
  using Limits = std::numeric_limits<std::int64_t>;
  // Through a double, this would round twice on its way to a float32.
  constexpr std::int64_t past_a_tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1;
  for (const std::int64_t x :
       std::initializer_list<std::int64_t>{0, 1, -1, 7, -128, 256, 257, -(std::int64_t{1} << 31),
                                           past_a_tie, Limits::min(), Limits::max()})
    all.push_back(make_const(dtype, x));
  return all;
}

Scalar evaluate(const Expr& e, const ExprMap<Expr>& point) {
  if (is_const(e)) return {e->value};
  if (e->op == Op::Var) return evaluate(point.at(e), point);
  const auto operand = [&](std::size_t i) { return evaluate(e->operands[i], point); };
  const Scalar a = operand(0);
  const DType dtype = e->operands[0].dtype();
  switch (e->op) {
    case Op::Opaque: return a;
    case Op::Select: return operand(a.bits != 0 ? 1 : 2);
    case Op::And: return a.bits != 0 ? operand(1) : a;
    case Op::Or: return a.bits != 0 ? a : operand(1);
    case Op::Cast: return interpreter::convert(dtype, e.dtype(), a);
    default: return interpreter::arithmetic(e->op, dtype, a, operand(e->operands.size() - 1));
  }
}

/// Expressions over the constants of one type, and two variables of it.
struct Samples {
  Expr x;
  Expr y;
  std::vector<Expr> all;

  explicit Samples(DType dtype)
      : x(make_variable("x", Variable::Kind::Value, dtype)),
        y(make_variable("y", Variable::Kind::Value, dtype)) {
    std::vector<Expr> leaves = constants_of(dtype);
    leaves.insert(leaves.end(), {x, y});
    std::vector<Expr> conditions{false, true, make(Op::Not, Bool, {make(Op::Eq, Bool, {x, y})})};
    for (const Op op : comparisons) conditions.push_back(make(op, Bool, {x, y}));

    for (const Expr& a : conditions) {
      all.push_back(make(Op::Not, Bool, {a}));
      for (const Expr& b : conditions)
        all.insert(all.end(), {make(Op::And, Bool, {a, b}), make(Op::Or, Bool, {a, b})});
      all.insert(all.end(),
                 {make(Op::Select, dtype, {a, x, y}), make(Op::Select, dtype, {a, x, x})});
    }
    for (const Expr& a : leaves) {
      all.push_back(make(Op::Opaque, dtype, {a}));
      for (const DType to : types) all.push_back(make(Op::Cast, to, {a}));
      for (const Expr& b : leaves) {
        for (const Op op : comparisons) all.push_back(make(op, Bool, {a, b}));
      }
      if (dtype != Bool) add_arithmetic(a, leaves);
    }
  }

 private:
  void add_arithmetic(const Expr& a, const std::vector<Expr>& others) {
    all.push_back(make(Op::Neg, a->type, {a}));
    const auto add = [&](std::initializer_list<Op> ops, const Expr& b) {
      for (const Op op : ops) all.push_back(make(op, a->type, {a, b}));
    };
    for (const Expr& b : others) add({Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max}, b);
    if (is_float(a.dtype())) return;
    for (const Expr& b : others) add({Op::FloorDiv, Op::Mod, Op::BitAnd, Op::BitOr, Op::BitXor}, b);
    for (const int count : {0, 1, 7}) add({Op::Shl, Op::Shr}, make_const(a->type, count));
  }
};

/// Whether the two have the same type and bits, for all values of the samples' variables.
bool agree(const Expr& a, const Expr& b, const Samples& samples) {
  const std::vector<Expr> values = constants_of(samples.x.dtype());
  for (const Expr& x : values) {
    for (const Expr& y : values) {
      const ExprMap<Expr> point{{samples.x, x}, {samples.y, y}};
      if (evaluate(a, point).bits != evaluate(b, point).bits) return false;
    }
  }
  return a->type == b->type;
}

TEST(SimplifyRules, EachAppliesSomewhereAndKeepsTheValue) {
  const std::vector<Samples> by_type(types.begin(), types.end());
  for (const Rule& rule : simplify_rules()) {
    int uses = 0;
    for (const Samples& samples : by_type) {
      for (const Expr& e : samples.all) {
        if (!rule.ops.contains(e->op) || !rule.applies(e)) continue;
        ++uses;
        EXPECT_TRUE(agree(e, rule.result(e), samples))
            << rule.example << " turns " << to_string(e) << ", over "
            << to_string(samples.x.dtype()) << ", into " << to_string(rule.result(e));
      }
    }
    EXPECT_GT(uses, 0) << "no sample tries " << rule.example;
  }
}

}  // namespace
}  // namespace texc::ir
