#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/reference.h"

namespace texc::test {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// The types take turns, as the operators of a table share all their code but one expression.
DType next_of(const std::vector<DType>& dtypes) {
  static std::size_t turn = 0;
  return dtypes[turn++ % dtypes.size()];
}

DType next_float() { return next_of({Float32, Float16, Float64, BFloat16}); }

TEST(Elementwise, FunctionsOfFloats) {
  struct Row {
    const char* op;
    double (*reference)(double);
    Attributes attributes = {};
  };
  const std::vector<Row> rows{
      {"identity", [](double x) { return x; }},
      {"negative", [](double x) { return -x; }},
      {"reciprocal", [](double x) { return 1 / x; }},
      {"abs", std::fabs},
      {"sign", [](double x) { return x == 0 ? 0 : std::copysign(1, x); }},
      {"floor", std::floor},
      {"ceil", std::ceil},
      {"round", std::rint},
      {"sqrt", std::sqrt},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"exp", std::exp},
      {"log", std::log},
      {"sin", std::sin},
      {"cos", std::cos},
      {"tan", std::tan},
      {"asin", std::asin},
      {"acos", std::acos},
      {"atan", std::atan},
      {"sinh", std::sinh},
      {"cosh", std::cosh},
      {"tanh", std::tanh},
      {"erf", std::erf},
      {"clip", [](double x) { return std::clamp(x, -1.0, 0.5); }, {{"min", -1}, {"max", 0.5}}},
      {"clip", [](double x) { return std::min(x, 1.0); }, {{"max", 1}}},
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"leaky_relu", [](double x) { return x > 0 ? x : x / 4; }, {{"", 0.25}}},
      {"elu", [](double x) { return x > 0 ? x : std::exp(x) - 1; }},
      {"gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {"gelu",
       [](double x) {
         return x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
       },
       {{"approximate", "tanh"}}},
      {"sigmoid", logistic},
      {"silu", [](double x) { return x * logistic(x); }},
      {"softplus", [](double x) { return std::log(1 + std::exp(x)); }},
      {"hard_sigmoid", [](double x) { return std::clamp(x / 5 + 0.5, 0.0, 1.0); }},
      {"hard_swish", [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
  };
  for (const Row& row : rows) {
    const Values x = random_values(next_float(), {3, 19}, -4, 4);
    EXPECT_TRUE(gives(row.op, {x}, row.attributes, tabulated(x.dtype, x.shape, [&](const Index& i) {
                        return row.reference(x(i));
                      })));
  }
  EXPECT_TRUE(
      gives("softplus", {{Float32, {2}, {1000, -1000}}}, {}, Values{Float32, {2}, {1000, 0}}));
}

TEST(Elementwise, BinaryOperatorsBroadcast) {
  struct Row {
    const char* op;
    double (*reference)(double, double);
    DType operands;
    DType result;
  };
  const auto truth = [](bool holds) { return holds ? 1.0 : 0.0; };
  static constexpr auto as_number = truth;
  const std::vector<Row> rows{
      {"add", [](double a, double b) { return a + b; }, Int8, Int8},
      {"tensor_add", [](double a, double b) { return a + b; }, Float16, Float16},
      {"tensor_add", [](double a, double b) { return a + b; }, Float32, Float32},
      {"subtract", [](double a, double b) { return a - b; }, BFloat16, BFloat16},
      {"multiply", [](double a, double b) { return a * b; }, UInt16, UInt16},
      {"divide", [](double a, double b) { return a / b; }, Float64, Float64},
      {"floor_divide", [](double a, double b) { return b == 0 ? 0 : std::floor(a / b); }, Int32,
       Int32},
      {"mod", [](double a, double b) { return b == 0 ? 0 : a - b * std::floor(a / b); }, Int64,
       Int64},
      {"pow", std::pow, Float32, Float32},
      {"minimum", std::fmin, UInt64, UInt64},
      {"maximum", std::fmax, Float32, Float32},
      {"equal", [](double a, double b) { return as_number(a == b); }, Int16, Bool},
      {"not_equal", [](double a, double b) { return as_number(a != b); }, Float32, Bool},
      {"less", [](double a, double b) { return as_number(a < b); }, UInt8, Bool},
      {"less_equal", [](double a, double b) { return as_number(a <= b); }, Float16, Bool},
      {"greater", [](double a, double b) { return as_number(a > b); }, Int32, Bool},
      {"greater_equal", [](double a, double b) { return as_number(a >= b); }, Float64, Bool},
      {"logical_and", [](double a, double b) { return a * b; }, Bool, Bool},
      {"logical_or", std::fmax, Bool, Bool},
      {"logical_xor", [](double a, double b) { return as_number(a != b); }, Bool, Bool},
  };
  for (const Row& row : rows) {
    const Values a = random_values(row.operands, {2, 1, 17}, -5, 5);
    const Values b = random_values(row.operands, {3, 1});
    EXPECT_TRUE(gives(row.op, {a, b}, {}, tabulated(row.result, {2, 3, 17}, [&](const Index& i) {
                        return row.reference(a(i), b(i));
                      })));
  }
}

TEST(Elementwise, OtherTypesAndShapes) {
  const Values special{Float32, {3}, {NAN, -INFINITY, 2.5}};
  EXPECT_TRUE(gives("isnan", {special}, {}, Values{Bool, {3}, {1, 0, 0}}));
  EXPECT_TRUE(gives("isinf", {special}, {}, Values{Bool, {3}, {0, 1, 0}}));
  EXPECT_TRUE(gives("cast", {special}, {{"dtype", Int8}}, Values{Int8, {3}, {0, -128, 2}}));
  EXPECT_TRUE(gives("logical_not", {{Bool, {2}, {0, 1}}}, {}, Values{Bool, {2}, {1, 0}}));
  EXPECT_TRUE(gives("relu", {{Int8, {2}, {-3, 4}}}, {}, Values{Int8, {2}, {0, 4}}));
  EXPECT_TRUE(
      gives("add", {{Int8, {}, {3}}, {Float32, {}, {0.5}}}, {}, Values{Float32, {}, {3.5}}));
  EXPECT_TRUE(
      gives("add", {{Int8, {0, 1}, {}}, {Int8, {2}, {1, 2}}}, {}, Values{Int8, {0, 2}, {}}));
  EXPECT_TRUE(gives("where", {{Bool, {2, 1}, {1, 0}}, {Int32, {2}, {1, 2}}, {Int32, {}, {9}}}, {},
                    Values{Int32, {2, 2}, {1, 2, 9, 9}}));
  EXPECT_TRUE(gives("prelu", {{Float32, {2, 2}, {-4, 4, -4, 4}}, {Float32, {2, 1}, {0.5, 2}}}, {},
                    Values{Float32, {2, 2}, {-2, 4, -8, 4}}));

  const Values z{Complex64, {2}, {3, 4, 0, -1}};
  EXPECT_TRUE(gives("real", {z}, {}, Values{Float32, {2}, {3, 0}}));
  EXPECT_TRUE(gives("imag", {z}, {}, Values{Float32, {2}, {4, -1}}));
  EXPECT_TRUE(gives("abs", {z}, {}, Values{Float32, {2}, {5, 1}}));
  EXPECT_TRUE(gives("conj", {z}, {}, Values{Complex64, {2}, {3, -4, 0, 1}}));
  EXPECT_TRUE(gives("multiply", {z, z}, {}, Values{Complex64, {2}, {-7, 24, -1, 0}}));
}

TEST(Elementwise, RefusesWhatDoesNotFit) {
  EXPECT_EQ(refusal("add", {random_values(Float32, {2, 3}), random_values(Float32, {4})}),
            "add: A has the extent 3 in dimension 1, but B has 4 in dimension 0");
  EXPECT_EQ(refusal("gelu", {random_values(Int32, {2})}),
            "gelu: A must be of a float type, but is int32");
}

TEST(Elementwise, DivisionTowardsZero) {
  const Values a{Int8, {5}, {7, -7, 7, -8, 3}};
  const Values b{Int8, {5}, {2, 2, -2, -4, 0}};
  EXPECT_TRUE(gives("truncate_divide", {a, b}, {}, Values{Int8, {5}, {3, -3, -3, 2, 0}}));
  EXPECT_TRUE(gives("fmod", {a, b}, {}, Values{Int8, {5}, {1, -1, 1, 0, 0}}));
  const Values x{Float32, {2}, {-7.5, 7.5}};
  const Values two{Float32, {}, {2}};
  EXPECT_TRUE(gives("truncate_divide", {x, two}, {}, Values{Float32, {2}, {-3, 3}}));
  EXPECT_TRUE(gives("fmod", {x, two}, {}, Values{Float32, {2}, {-1.5, 1.5}}));
}

TEST(Elementwise, PowersAndBitsOfIntegers) {
  EXPECT_TRUE(gives("integer_pow",
                    {{Int32, {6}, {-3, 0, 2, -1, 5, 2}}, {Int8, {6}, {3, 0, 30, -3, -1, 40}}}, {},
                    Values{Int32, {6}, {-27, 1, 1 << 30, -1, 0, 0}}));
  const Values a{Int16, {2}, {12, -8}};
  const Values b{Int16, {2}, {6, 1}};
  EXPECT_TRUE(gives("bitwise_and", {a, b}, {}, Values{Int16, {2}, {4, 0}}));
  EXPECT_TRUE(gives("bitwise_or", {a, b}, {}, Values{Int16, {2}, {14, -7}}));
  EXPECT_TRUE(gives("bitwise_xor", {a, b}, {}, Values{Int16, {2}, {10, -7}}));
  EXPECT_TRUE(gives("bitwise_not", {a}, {}, Values{Int16, {2}, {-13, 7}}));
  EXPECT_TRUE(gives("shift_left", {a, b}, {}, Values{Int16, {2}, {768, -16}}));
  EXPECT_TRUE(gives("shift_right", {a, b}, {}, Values{Int16, {2}, {0, -4}}));
  EXPECT_EQ(refusal("integer_pow", {a.as(Float32), b}),
            "integer_pow: both operands must be integers, but are float32 and int16");
}

}  // namespace
}  // namespace texc::test
