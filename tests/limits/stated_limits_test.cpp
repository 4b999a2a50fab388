// Each limit in docs/language.md: a program at it works, and one past it is told so.

#include <fmt/core.h>

#include "limits/programs.h"
#include "support/errors.h"

namespace texc::test {
namespace {

TEST(Limits, TheDepthOfAnExpression) {
  EXPECT_EQ(last_result(long_sum(3999)), 4 * 3999);
  EXPECT_TRUE(refuses([] { long_sum(4000); }, {"of Y nests 4001 deep", "4000", "reduction"}));
}

TEST(Limits, AnExpressionFarTooDeepIsRefusedWhereverItGoes) {
  const Expr n = var("n");
  Expr deep = n;
  for (int level = 0; level < 200'000; ++level) deep = deep + n;
  const Axis k = reduce_axis(0, 2);
  const Tensor X = placeholder({4}, Int64, "X");
  const Reducer strange = comm_reducer([&](const Expr& a, const Expr&) { return a + deep; },
                                       [](DType) { return Expr(0); });
  const std::vector<std::function<void()>> uses{
      [&] { placeholder({deep}); },
      [&] { compute({2}, [&](const Expr&) { return sum(X(deep), k); }); },
      [&] { compute({2}, [&](const Expr&) { return sum(n, reduce_axis(0, deep)); }); },
      [&] { scatter(X, {k}, deep, k); },
      [&] { strange(n, k); },
      [&] { to_integer(deep); },
      [&] { Schedule().specialize(deep > 0, {}); },
      [&] { apply_operator("reshape", {X}, {{"shape", {deep}}}); },
  };
  for (const auto& use : uses) EXPECT_TRUE(refuses(use, {"deep; the limit is 4000"}));
  EXPECT_TRUE(mentions(to_string(deep), {"..."}));
}

TEST(Limits, TheAxesOfAStage) {
  const auto over = [](std::size_t dimensions, int reductions) {
    const Tensor X = placeholder({4}, Float32, "X");
    const std::vector<Axis> axes = axes_of(Shape(dimensions, 1));
    Expr value = X(axes.back() + 3);
    for (int level = 0; level < reductions; ++level) value = sum(value, reduce_axis(0, 1));
    const Tensor wide = compute(axes, value, "wide");
    return Program{{X}, {compute(std::vector<Axis>{}, wide(Shape(dimensions, 0)), "Y")}};
  };
  EXPECT_EQ(last_result(over(64, 0)), 4);
  EXPECT_EQ(last_result(over(1, 63)), 4);
  EXPECT_TRUE(refuses([&] { over(65, 0); }, {"wide has 65 axes", "the limit is 64"}));
  EXPECT_TRUE(refuses([&] { over(2, 63); }, {"wide has 65 axes", "the limit is 64"}));
}

TEST(Limits, TheStagesOfAProgram) {
  const Program program = chain(200'000, plus_one);
  EXPECT_TRUE(refuses([&] { last_result(program); }, {"200001 stages", "the limit is 200000"}));
}

/// Past these, code for symbolic sizes would take `(n * 4) // 4` to be `n` where it has wrapped.
TEST(Limits, SizesAndTheirProducts) {
  const Program program =
      parse_program("var n, m\ncompute Y[i: 2] = (n * m * 65536 + i) // 65536\noutput Y");
  const Kernel kernel = build({}, program.outputs);
  const auto result = [&](int n_bits, int m_bits) {
    const Sizes sizes{{"n", std::int64_t{1} << n_bits}, {"m", std::int64_t{1} << m_bits}};
    return kernel.run({}, sizes)[0].values<std::int64_t>()[1];
  };
  EXPECT_EQ(result(40, 0), std::int64_t{1} << 40);
  EXPECT_EQ(result(24, 24), 0);
  EXPECT_TRUE(refuses([&] { result(41, 0); }, {"at most 2^40", "n is 2199023255552"}));
  EXPECT_TRUE(refuses([&] { result(25, 24); }, {"at most 2^48", "n * m is 562949953421312"}));
  EXPECT_TRUE(refuses([&] { result(40, 40); }, {"overflows", "n is 1099511627776"}));
}

TEST(Limits, TheElementsOfATensor) {
  const Program program = parse_program(R"(
      var n, m
      compute T[i: n, j: n, k: n] = i + j + k
      compute Y[i: m, j: m, k: m] = T[0, 0, 0]
      output Y)");
  const Kernel kernel = build({}, program.outputs, {.schedule = Schedule()});
  EXPECT_TRUE(refuses([&] { kernel.run({}, {{"n", 1}, {"m", 1 << 22}}); }, {"output Y", "2^58"}));
  EXPECT_TRUE(refuses([&] { kernel.run({}, {{"n", 1 << 22}, {"m", 1}}); }, {"overflows"}));
  EXPECT_TRUE(refuses([&] { kernel.run({}, {{"n", 1 << 18}, {"m", 1}}); }, {"out of memory"}));
}

TEST(Limits, TheConstantExtentsOfATensor) {
  const Expr large = std::int64_t{1} << 29;
  EXPECT_EQ(placeholder({large, large}, Float32, "X").rank(), 2);
  for (const Shape& shape : {Shape{large, large + 1}, Shape{var("n"), large, 0, 2, large}})
    EXPECT_TRUE(refuses([&] { placeholder(shape, Float32, "X"); }, {"of X", "2^58"}));
}

TEST(Limits, TheSplitsOfAStage) {
  Program program = chain(1, plus_one);
  Schedule& schedule = program.schedule.emplace().split("compute.i", 2, "rest", "part");
  for (int s = 1; s < 256; ++s) schedule.split("compute.rest", 1, "rest", fmt::format("part{}", s));
  EXPECT_EQ(last_result(program), 5);
  schedule.split("compute.rest", 1);
  EXPECT_TRUE(refuses([&] { last_result(program); }, {"compute.rest", "256 times"}));
}

TEST(Limits, TheBlocksOfASchedule) {
  Schedule schedule;
  const auto nest = [&] { schedule = Schedule().specialize(var("n") > 0, schedule); };
  for (int level = 1; level < 16; ++level) nest();
  EXPECT_TRUE(refuses(nest, {"at most 16 deep"}));
}

}  // namespace
}  // namespace texc::test
