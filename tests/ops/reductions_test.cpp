#include <cmath>

#include "ops/reference.h"

namespace texc::test {
namespace {

/// Folds dimensions 0 and 2 of three.
Values folded(const Values& x, double start, double (*f)(double, double)) {
  return tabulated(x.dtype, {x.shape[1]}, [&](const Index& j) {
    double result = start;
    for_each_index({x.shape[0], x.shape[2]},
                   [&](const Index& k) { result = f(result, x({k[0], j[0], k[1]})); });
    return result;
  });
}

double plus(double a, double b) { return a + b; }
double times(double a, double b) { return a * b; }

TEST(Reductions, OverSomeAxes) {
  const Attributes outer{{"axis", {0, -1}}};
  for (const DType dtype : {Int32, Float16, Float64}) {
    const Values x = random_values(dtype, {2, 5, 3}, -3, 3);
    EXPECT_TRUE(gives("reduce_sum", {x}, outer, folded(x, 0, plus)));
    EXPECT_TRUE(gives("reduce_prod", {x}, outer, folded(x, 1, times)));
    EXPECT_TRUE(gives("reduce_min", {x}, outer, folded(x, 9, std::fmin)));
    EXPECT_TRUE(gives("reduce_max", {x}, outer, folded(x, -9, std::fmax)));
    Values mean = folded(x, 0, plus);
    for (double& value : mean.numbers) value = dtype == Int32 ? std::floor(value / 6) : value / 6;
    EXPECT_TRUE(gives("reduce_mean", {x}, outer, mean));
  }
  const Values flags = random_values(Bool, {1, 9, 2});
  EXPECT_TRUE(gives("reduce_any", {flags}, outer, folded(flags, 0, std::fmax)));
  EXPECT_TRUE(gives("reduce_all", {flags}, outer, folded(flags, 1, std::fmin)));
}

TEST(Reductions, EdgeCases) {
  const Values x{Int8, {2, 2}, {100, 100, 100, 104}};
  EXPECT_TRUE(gives("reduce_mean", {x}, {}, Values{Int8, {}, {101}}));
  EXPECT_TRUE(gives("reduce_max", {x}, {{"keepdims", true}}, Values{Int8, {1, 1}, {104}}));
  EXPECT_TRUE(gives("reduce_sum", {x}, {{"axis", Shape{}}}, x));
  EXPECT_TRUE(gives("reduce_prod", {{Float32, {0}, {}}}, {}, Values{Float32, {}, {1}}));
  EXPECT_TRUE(
      gives("reduce_mean", {{Complex64, {2}, {1, 2, 3, 6}}}, {}, Values{Complex64, {}, {2, 4}}));
  EXPECT_TRUE(gives(
      "reduce_logsumexp", {{Float32, {3, 2}, {1000, 1000, -INFINITY, -INFINITY, INFINITY, 0}}},
      {{"axis", 1}}, Values{Float32, {3}, {1000 + std::log(2), -INFINITY, INFINITY}}));
  EXPECT_EQ(refusal("reduce_sum", {x}, {{"axis", 2}}),
            "reduce_sum: the axis 2 is out of range for 2 dimensions");
  EXPECT_EQ(refusal("reduce_sum", {x}, {{"axis", {1, -1}}}),
            "reduce_sum: the axis 1 is named twice");
}

TEST(Reductions, PositionsOfExtremes) {
  const Values x{Float16, {2, 3}, {1, 5, 5, 1, 0, 7}};
  EXPECT_TRUE(gives("argmax", {x}, {}, Values{Int64, {2}, {1, 2}}));
  EXPECT_TRUE(gives("argmax", {x}, {{"last", true}}, Values{Int64, {2}, {2, 2}}));
  EXPECT_TRUE(gives("argmin", {{Int8, {0}, {}}}, {{"last", true}}, Values{Int64, {}, {-1}}));
  EXPECT_TRUE(
      gives("argmin", {x}, {{"axis", 0}, {"keepdims", true}}, Values{Int64, {1, 3}, {0, 1, 0}}));
}

TEST(Reductions, RunningTotals) {
  for (const bool exclusive : {false, true}) {
    for (const bool reverse : {false, true}) {
      const Values x = random_values(reverse ? Int32 : Float16, {2, 7, 3});
      const auto running = [&](double start, double (*f)(double, double)) {
        return tabulated(x.dtype, x.shape, [&](const Index& i) {
          double result = start;
          for (std::int64_t k = 0; k < 7; ++k) {
            if (k == i[1] ? !exclusive : (k > i[1]) == reverse)
              result = f(result, x({i[0], k, i[2]}));
          }
          return result;
        });
      };
      const Attributes attributes{{"axis", 1}, {"exclusive", exclusive}, {"reverse", reverse}};
      EXPECT_TRUE(gives("cumsum", {x}, attributes, running(0, plus)));
      EXPECT_TRUE(gives("cumprod", {x}, attributes, running(1, times)));
    }
  }
}

}  // namespace
}  // namespace texc::test
