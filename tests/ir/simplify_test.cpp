// What the simplifier proves. tests/fuzz/algebra_test.cpp checks that it proves nothing false.

#include "ir/simplify.h"

#include <gtest/gtest.h>

#include "texc/maths.h"
#include "texc/reduce.h"

namespace texc::ir {
namespace {

TEST(Simplify, ProvesWhatLoweringNeeds) {
  const Expr n = var("n");
  const Expr m = var("m");
  const Axis outer = axis(floordiv(n + 3, 4), "outer");
  const Axis inner = axis(4, "inner");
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
  const auto offset = [](const Expr& x) {
    return (floordiv(x, 40) * 4 + floordiv(x, 10) % 4) * 10 + x % 10;
  };
  EXPECT_EQ(text(offset(fused)), "fused");
  EXPECT_EQ(text(offset(simplifier(outer * 4 + inner))), "outer * 4 + inner");
  EXPECT_EQ(text(offset(simplifier(outer * 30 + fused))), "outer * 30 + fused");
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
