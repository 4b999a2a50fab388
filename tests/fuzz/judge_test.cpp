// The judge is given results and errors in a kernel's place. It must pass all that the language
// allows, and nothing else.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "fuzz/judge/fault.h"
#include "fuzz/judge/hostile_call.h"
#include "fuzz/judge/in_place.h"
#include "fuzz/judge/reference.h"
#include "support/arrays.h"

namespace texc::fuzz {
namespace {

using test::Numbers;

template <typename F>
std::string fault_of(const F& action) {
  try {
    action();
  } catch (const Fault& fault) {
    const std::string what = fault.what();
    return what.substr(0, what.find(':'));
  }
  return "";
}

/// A trial with its inputs.
class Judged {
 public:
  Judged(const std::string& text, const std::vector<Numbers>& inputs) : trial_(text) {
    for (const Tensor& input : trial_.program.inputs)
      inputs_.push_back(filled(input, inputs.at(inputs_.size())));
  }

  /// Whether the judge passes these as the elements of the one output.
  bool passes(const Numbers& result) const {
    const std::string fault = fault_in({{filled(trial_.program.outputs[0], result)}});
    EXPECT_TRUE(fault.empty() || fault == "wrong answer") << fault;
    return fault.empty();
  }
  std::string fault_in(const Outcome& outcome) const {
    return fault_of([&] { Reference(trial_, inputs_).verdict_on(outcome); });
  }

 private:
  Array filled(const Tensor& tensor, const Numbers& numbers) const {
    return test::array_of(tensor.dtype(), trial_.shape_of(tensor), numbers);
  }

  Trial trial_;
  std::vector<Array> inputs_;
};

/// `Y[] = expression`, over an input `X` and an axis `k` along it.
Judged formula(const std::string& expression, const Numbers& x, const std::string& reducers = "") {
  return {fmt::format("{0}\nplaceholder X: float32[{1}]\nreduce_axis k: 0..{1}\n"
                      "compute Y[] = {2}\noutput Y\n",
                      reducers, x.size(), expression),
          {x}};
}

/// Floats with all their digits, whose magnitudes are between 0.25 and 1.25.
Numbers fractions(int count) {
  Numbers numbers;
  for (int i = 0; i < count; ++i)
    numbers.push_back(static_cast<float>((0.75 + std::sin(i + 1) / 2) * (i % 3 == 0 ? -1 : 1)));
  return numbers;
}

TEST(FuzzJudge, WantsTheBitsOfElementwiseArithmetic) {
  const float tenth = 0.1F;
  const Judged difference = formula("X[0] * X[0] - X[1] * X[1]", {tenth, tenth});
  EXPECT_TRUE(difference.passes({0}));
  EXPECT_FALSE(difference.passes({std::fma(tenth, tenth, -(tenth * tenth))}));

  const Judged share = formula("X[0] / sum(X[k], axis=k)", {41, 0});
  EXPECT_TRUE(share.passes({1}));
  EXPECT_FALSE(share.passes({41 * (1 / 41.0F)}));

  EXPECT_TRUE(formula("X[0] // X[1]", {1, tenth}).passes({9}));
  EXPECT_FALSE(formula("X[0] // X[1]", {1, tenth}).passes({10}));
}

TEST(FuzzJudge, SeesTheSignOfZero) {
  EXPECT_FALSE(formula("X[0] * X[1]", {-2, 0}).passes({0.0}));
  EXPECT_FALSE(formula("X[0] + 0", {-0.0}).passes({-0.0}));
  EXPECT_FALSE(formula("sin(X[0])", {-0.0}).passes({0.0}));
  EXPECT_FALSE(formula("sum(X[k], axis=k)", {-0.0, -0.0}).passes({-0.0}));
  EXPECT_FALSE(formula("prod(X[k], axis=k)", {3, 0, -2}).passes({0.0}));
  EXPECT_FALSE(formula("1 / X[0]", {-0.0}).passes({infinity}));
  for (const double zero : {0.0, -0.0}) {
    EXPECT_TRUE(formula("maximum(X[0], X[1])", {0.0, -0.0}).passes({zero}));
    EXPECT_TRUE(formula("min(X[k], axis=k)", {0.0, -0.0, 1}).passes({zero}));
  }
  EXPECT_FALSE(formula("maximum(X[0], X[1])", {-0.0, -1}).passes({0.0}));
}

TEST(FuzzJudge, LetsAFunctionBeAFewUnitsOff) {
  EXPECT_TRUE(formula("exp(X[0])", {1}).passes({2.718282}));
  EXPECT_FALSE(formula("exp(X[0])", {1}).passes({2.71829}));
  EXPECT_TRUE(formula("select(exp(X[0]) > 1, X[0], 5)", {0}).passes({0}));
}

TEST(FuzzJudge, BoundsASumByItsOwnTerms) {
  const Judged cancelling = formula("sum(X[k], axis=k)", {1e8, 1, -1e8});
  EXPECT_TRUE(cancelling.passes({0}));
  EXPECT_TRUE(cancelling.passes({1}));
  EXPECT_FALSE(cancelling.passes({64}));
  EXPECT_FALSE(formula("sum(X[k], axis=k)", {1, 2.5, -3}).passes({std::nextafter(0.5F, 1.0F)}));
  EXPECT_FALSE(formula("sum(X[k], axis=k)", {1, NAN}).passes({1}));

  const float tenth = 0.1F;
  const Judged products = formula("sum(X[k] * abs(X[k]), axis=k)", {-tenth, tenth});
  EXPECT_TRUE(products.passes({std::fma(tenth, tenth, -(tenth * tenth))}));
  EXPECT_FALSE(products.passes({1e-8}));
}

TEST(FuzzJudge, BoundsAProductByItsOwnSize) {
  const Numbers x = fractions(32);
  const double exact = std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
  const float backwards = std::accumulate(x.rbegin(), x.rend(), 1.0F, std::multiplies<float>());
  for (const std::string reducer : {"prod", "times"}) {
    const std::string times = "reducer times(a, b) = a * b identity 1";
    const Judged product = formula(reducer + "(X[k], axis=k)", x, times);
    EXPECT_TRUE(product.passes({exact}));
    EXPECT_TRUE(product.passes({backwards}));
    for (const double wrong : {0.0, -exact, exact * 1.00001}) EXPECT_FALSE(product.passes({wrong}));
    EXPECT_FALSE(formula(reducer + "(X[k], axis=k)", {2, NAN, 0}, times).passes({0}));
  }
  // The two small factors may meet first.
  EXPECT_TRUE(formula("prod(X[k], axis=k)", {1e-25, 1e30, 1e-25}).passes({0}));
}

TEST(FuzzJudge, BoundsAComplexProductByItsOwnSize) {
  const Numbers parts = fractions(128);
  std::complex<double> exact = 1;
  for (std::size_t i = 0; i < parts.size(); i += 2) exact *= std::complex(parts[i], parts[i + 1]);
  const Judged product(
      "placeholder X: complex64[64]\ncompute Y[] = prod(X[k], axis=k: 0..64)\noutput Y", {parts});
  EXPECT_TRUE(product.passes({exact.real(), exact.imag()}));
  EXPECT_FALSE(product.passes({exact.real() * 1.001, exact.imag() * 1.001}));
}

TEST(FuzzJudge, WantsThePlainOrderOfAReducerThatIsNotAssociative) {
  const Numbers x{0.3, 0.7, 0.1, 0.9};
  const Judged halfway = formula("f(X[k], axis=k)", x, "reducer f(a, b) = (a + b) / 2 identity 0");
  EXPECT_TRUE(halfway.passes({0.58125}));
  EXPECT_FALSE(halfway.passes({0.45})) << "as a tree";
  const Judged distance = formula("f(X[k], axis=k)", x, "reducer f(a, b) = abs(a - b) identity 0");
  EXPECT_TRUE(distance.passes({0.6}));
  EXPECT_FALSE(distance.passes({0.4})) << "as a tree";
}

TEST(FuzzJudge, BoundsWelfordsVariance) {
  const std::string welford = R"(
reducer welford((c, a, s), (d, b, t)) = (c + d, a + (b - a) * select(c + d == 0, 0, d / (c + d)),
    s + t + (b - a) * (b - a) * c * select(c + d == 0, 0, d / (c + d))) identity (0, 0, 0))";
  Numbers x = fractions(24);
  for (double& element : x) element = static_cast<float>(element + 100);
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / 24;
  double exact = 0;
  for (const double element : x) exact += (element - mean) * (element - mean);

  const Judged squares = formula("welford((1.0, X[k], 0.0), axis=k)[2]", x, welford);
  EXPECT_TRUE(squares.passes({exact}));
  EXPECT_FALSE(squares.passes({exact * 1.01}));
  EXPECT_FALSE(squares.passes({0}));
  EXPECT_FALSE(formula("welford((1.0, X[k], 0.0), axis=k)[0]", x, welford).passes({24.00001}));
}

/// Two filters that pass their input on. Each has three channels, and three taps along `i`.
Judged identity_filters(const std::string& settings, const std::string& directives,
                        const Numbers& data) {
  return {settings + R"(
placeholder X: float32[3, 4]
placeholder W: float32[3, 3]
compute P[i: 2] = sum(X[c, i + k] * W[c, k], axis=(c: 0..3, k: 0..3))
compute Q[i: 2] = sum(X[c, i + k] * W[c, k], axis=(c: 0..3, k: 0..3))
compute Y[j: 2] = select(j == 0, P[0], Q[0])
output Y
)" + directives,
          {data, {0, 1, 0, 0, 0, 0, 0, 0, 0}}};
}

TEST(FuzzJudge, GivesWinogradsSlackOnlyWhereADirectiveAsks) {
  const Numbers in_window{1e9, 1, 1e9, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  const std::string schedule = "schedule {\n  winograd P.i\n}\n";
  EXPECT_TRUE(identity_filters("", schedule, in_window).passes({0, 1}));
  EXPECT_FALSE(identity_filters("", schedule, in_window).passes({1, 0})) << "another stage";
  EXPECT_FALSE(identity_filters("", "", in_window).passes({0, 1}));
  EXPECT_FALSE(identity_filters("# trial: automatic", schedule, in_window).passes({0, 1}));

  const Numbers in_other_channel{0, 1, 0, 0, 1e9, 1e9, 1e9, 0, 0, 0, 0, 0};
  EXPECT_FALSE(identity_filters("", schedule, in_other_channel).passes({0, 1}));
}

TEST(FuzzJudge, WantsAnErrorThatTheProgramHas) {
  const std::string gather = R"(placeholder X: float32[2, 3]
placeholder I: int32[3]
compute Y[i: 3] = X[1, I[i]]
output Y)";
  const Numbers x{1, 2, 3, 4, 5, 6};
  const Judged bad(gather, {x, {7, 0, -1}});
  const auto fault_in = [&](const std::string& error) { return bad.fault_in({.error = error}); };
  const auto access = [](const char* tensor, int index, int extent, int dimension) {
    return fmt::format("Y reads {} out of range: index {} is outside the extent {} of dimension {}",
                       tensor, index, extent, dimension);
  };
  EXPECT_EQ(fault_in(access("X", 7, 3, 1)), "");
  EXPECT_EQ(fault_in(access("X", -1, 3, 1)), "");
  EXPECT_EQ(fault_in(access("X", 8, 3, 1)), "wrong error");
  EXPECT_EQ(fault_in(access("X", 7, 2, 1)), "wrong error");
  EXPECT_EQ(fault_in(access("X", 7, 3, 0)), "wrong error");
  EXPECT_EQ(fault_in(access("I", 7, 3, 1)), "wrong error");
  EXPECT_EQ(fault_in("out of memory"), "wrong error");
  EXPECT_EQ(bad.fault_in({{test::array_of(Float32, {3}, {0, 4, 0})}}), "missed error");
  EXPECT_EQ(Judged(gather, {x, {2, 0, 1}}).fault_in({.error = access("X", 7, 3, 1)}),
            "needless error");
}

TEST(FuzzJudge, WantsAReasonToRefuseACallInPlace) {
  const std::string overlaps = "the output Y overlaps the input X";
  const std::string collides = "the strides of the output Y put several elements at one address";
  const auto fault_in = [](const std::string& stage, const std::string& error,
                           bool is_broadcast = false) {
    const Trial trial("# trial: in_place\nplaceholder X: float32[4]\nplaceholder I: int32[4]\n" +
                      stage + "\noutput Y");
    return fault_of([&] { check_refusal_in_place(trial, "", is_broadcast, error); });
  };
  const std::string reversed = "compute Y[i: 4] = X[3 - i]";
  const std::string doubled = "compute Y[i: 4] = X[i] * 2";
  EXPECT_EQ(fault_in(reversed, overlaps), "");
  EXPECT_EQ(fault_in(doubled, overlaps), "needless refusal");
  EXPECT_EQ(fault_in("scatter Y[I[e]] = sum(1.0, axis=e: 0..4, initial=X)", overlaps),
            "needless refusal");
  EXPECT_EQ(fault_in("scatter Y[I[e]] = sum(X[e], axis=e: 0..4, initial=X)", overlaps), "");
  EXPECT_EQ(fault_in(reversed, "the output Y overlaps the input I"), "wrong error");
  EXPECT_EQ(fault_in(doubled, collides), "wrong error");
  EXPECT_EQ(fault_in(doubled, collides, /*is_broadcast=*/true), "");
  EXPECT_EQ(fault_in("compute Y[i: 3] = X[i]", overlaps), "needless error");
}

TEST(FuzzData, IllScaledInputsHaveZerosBesideLargeAndSmallNumbers) {
  int with_all = 0;
  for (int seed = 0; seed < 60; ++seed) {
    const Trial trial(
        fmt::format("# trial: data=scaled seed={}\nplaceholder X: float32[200]\noutput X", seed));
    const Numbers x = test::numbers_in(inputs_for(trial)[0]);
    const auto has = [&](double least, double most) {
      return std::ranges::any_of(x, [&](double e) { return least <= e && e <= most; });
    };
    with_all += has(0, 0) && has(1e-9, 1e-3) && has(1e3, 1e9) ? 1 : 0;
  }
  EXPECT_GE(with_all, 3);
}

}  // namespace
}  // namespace texc::fuzz
