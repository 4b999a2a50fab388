#include <gtest/gtest.h>

#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

using Words = std::vector<std::string>;

Tensor sum_of(const Tensor& a, const Tensor& b) {
  return elementwise({a, b}, [](const std::vector<Expr>& e) { return e[0] + e[1]; }, "sum");
}

TEST(Sizes, ThoseOfOneNameAreNumbered) {
  const Tensor A = placeholder({var("n"), var("n_1"), var("n")}, Float32, "A");
  const Kernel kernel = build({A}, {A}, {.sizes = {{"n_3", 4}}});
  EXPECT_EQ(kernel.size_names(), (Words{"n_2", "n_1", "n_3"}));
  EXPECT_EQ(kernel.inputs()[0].shape, kernel.size_names());
  EXPECT_TRUE(refuses([&] { kernel.run({Array(Float32, {4, 4, 5})}); }, {"n_3", "4", "5"}));
}

TEST(Sizes, ThoseThatMustBeEqualAreOneInTheLoops) {
  const Tensor A = placeholder({var("a"), var("b")}, Float32, "A");
  const Tensor B = placeholder({var("c"), 3}, Float32, "B");
  const Tensor C = sum_of(A, B);
  EXPECT_TRUE(mentions(lower({A, B}, {C}), {"A: float32[a, 3], B: float32[a, 3]"}));
  const Kernel kernel = build({A, B}, {C});
  const auto run = [&](std::int64_t a, std::int64_t b) {
    kernel.run({Array(Float32, {a, b}), Array(Float32, {2, 3})});
  };
  EXPECT_TRUE(refuses([&] { run(5, 3); }, {"sum: A has the extent 5", "B has 2"}));
  EXPECT_TRUE(refuses([&] { run(2, 4); }, {"sum: A has the extent 4", "B has 3"}));
}

TEST(Sizes, ARequirementIsCheckedAtEachCall) {
  const Expr n = var("n");
  const Tensor A = placeholder({n}, Float32, "A");
  const Kernel kernel = build({A}, {require(A, n % 2 == 0, "{} is odd", {n})});
  EXPECT_EQ(kernel.run({Array(Float32, {4})}).at(0).size(), 4);
  EXPECT_TRUE(refuses([&] { kernel.run({Array(Float32, {3})}); }, {"3 is odd"}));
  EXPECT_TRUE(refuses([&] { require(A, n < 0, "never"); }, {"never"}));
}

TEST(Sizes, AnExpressionTellsItsOwn) {
  const Expr n = var("n");
  EXPECT_TRUE(sizes_of(2 * n + 1).value().at(0).same_as(n));
  EXPECT_FALSE(sizes_of(n + axis(n, "i")).has_value());
  EXPECT_FALSE(sizes_of(placeholder({n}, Int64)(0)).has_value());
}

}  // namespace
}  // namespace texc::test
