#include <gtest/gtest.h>

#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

Expr element(DType dtype) { return placeholder({}, dtype, "x")(); }

TEST(Types, TwoOperandsTakeTheNarrowestTypeThatHoldsBoth) {
  const std::vector<std::array<DType, 3>> table{
      {Int8, Int32, Int32},        {UInt8, Int8, Int16},          {UInt32, Int16, Int64},
      {Bool, UInt8, UInt8},        {Int64, Float16, Float16},     {Float16, BFloat16, Float32},
      {Float32, Float64, Float64}, {Int32, Complex64, Complex64}, {Float64, Complex64, Complex128}};
  for (const auto& [a, b, common] : table) {
    EXPECT_EQ((element(a) + element(b)).dtype(), common);
    EXPECT_EQ((element(b) * element(a)).dtype(), common);
  }
  EXPECT_TRUE(refuses([] { element(UInt64) + element(Int8); }, {"uint64", "int8", "cast"}));
}

TEST(Types, ALiteralTakesItsNeighboursType) {
  EXPECT_EQ((element(Int8) + 1).dtype(), Int8);
  EXPECT_EQ((element(Float16) * 0.5).dtype(), Float16);
  EXPECT_EQ((element(Int32) * 0.5).dtype(), Float32);
  EXPECT_EQ(select(element(Bool), 1, 2).dtype(), Int64);
  EXPECT_TRUE(refuses([] { element(UInt8) + 256; }, {"256", "uint8"}));
  EXPECT_TRUE(refuses([] { element(UInt8) + -1; }, {"-1", "uint8"}));
  EXPECT_TRUE(refuses([] { element(Float16) + 1e6; }, {"float16"}));
  EXPECT_TRUE(refuses([] { element(Int32) / 2; }, {"//"}));
}

TEST(Api, TheMatmulOfTheManual) {
  const Expr n = var("n");
  const Expr l = var("l");
  const Expr m = var("m");
  const Tensor A = placeholder({n, l}, Float32, "A");
  const Tensor B = placeholder({l, m}, Float32, "B");
  const Axis k = reduce_axis(0, l, "k");
  const Tensor C =
      compute({n, m}, [&](const Expr& i, const Expr& j) { return sum(A(i, k) * B(k, j), k); }, "C");

  const std::vector<float> a{1, 2, 3, 4, 5, 6};
  const std::vector<float> b{1, 0, 0, 1, 2, -1};
  std::vector<float> c(4);
  build({A, B}, {C})({view(a.data(), {2, 3}), view(b.data(), {3, 2})}, {view(c.data(), {2, 2})});
  EXPECT_EQ(c, (std::vector<float>{7, -1, 16, -1}));
}

TEST(Api, ComputeTakesAFunctionThatGivesATuple) {
  const Tensor X = placeholder({2}, Int32);
  // Two names in braces could also be the ends of one string.
  const std::vector<Tensor> both = compute(
      {2}, [&](const auto& i) { return std::vector{X(i) + 1, X(i) * 3}; }, {"next", "triple"});
  const std::vector<std::int32_t> x{4, 5};
  const std::vector<Array> results = interpret({X}, both, {view(x.data(), {2})});
  EXPECT_EQ(both[1].name(), "triple");
  EXPECT_TRUE(std::ranges::equal(results[0].values<std::int32_t>(), std::vector{5, 6}));
  EXPECT_TRUE(std::ranges::equal(results[1].values<std::int32_t>(), std::vector{12, 15}));
}

TEST(Api, StagesAndAxesWithOneNameAreToldApart) {
  const Tensor X = placeholder({3}, Int32);
  const Axis i = reduce_axis(0, 3, "i");
  const Tensor first = compute({3}, [&](const Expr& at) { return sum(X(i) * X(at), i); });
  const Tensor second = compute({3}, [&](const Expr& at) { return first(at) + first(2 - at); });
  Schedule schedule;
  schedule.unroll("compute_2.i_2").vectorize("compute.i");
  const std::vector<std::int32_t> x{1, 2, 4};
  const Array y = build({X}, {second}, {.schedule = schedule}).run({view(x.data(), {3})})[0];
  EXPECT_TRUE(std::ranges::equal(y.values<std::int32_t>(), std::vector{35, 28, 35}));
}

TEST(Api, MistakesAreErrorsThatNameTheirCause) {
  const Tensor A = placeholder({4, 4}, Float32, "A");
  const Tensor copy = compute({4}, [&](const Expr& i) { return A(i, i); }, "copy");
  EXPECT_TRUE(refuses([&] { A(0); }, {"A", "2 dimensions", "1 index"}));
  EXPECT_TRUE(refuses([&] { A(0, 0.5); }, {"index of A", "integer"}));
  EXPECT_TRUE(
      refuses([&] { compute({4}, [&](const Expr& i, const Expr& j) { return A(i, j); }, "B"); },
              {"B", "2 indices"}));
  EXPECT_TRUE(refuses([&] { placeholder({-1}, Float32, "N"); }, {"N", "negative"}));
  EXPECT_TRUE(refuses([&] { build({}, {copy}); }, {"A", "not among the inputs"}));
  EXPECT_TRUE(refuses([&] { build({A, copy}, {copy}); }, {"copy", "not a placeholder"}));
  EXPECT_TRUE(refuses([&] { build({A}, {copy}, {.cpu = "haswel"}); }, {"haswel"}));
  EXPECT_TRUE(refuses([] { Expr() + 1; }, {"empty"}));
}

TEST(Api, ALongChainOfStagesIsFreedWithoutRecursion) {
  Tensor last = placeholder({2}, Float32, "X");
  const std::weak_ptr<const ir::Stage> first = last.stage();
  for (int i = 0; i < 100'000; ++i) last = compute({2}, [&](const Expr& at) { return last(at); });
  last = placeholder({2});
  EXPECT_TRUE(first.expired());
}

}  // namespace
}  // namespace texc::test
