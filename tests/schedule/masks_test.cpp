// What a mask hides is neither computed nor seen in a result.

#include <gtest/gtest.h>

#include <cmath>
#include <regex>

#include "support/arrays.h"
#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string attention(const std::string& scores) {
  return R"(placeholder Q: float32[n, d]
placeholder K: float32[n, d]
placeholder V: float32[n, d]
compute R[i: n, j: n] = sum(Q[i, c] * K[j, c], axis=c: 0..d)
)" + scores +
         R"(
compute M[i: n] = max(S[i, j], axis=j: 0..n)
compute E[i: n, j: n] = exp(S[i, j] - M[i])
compute T[i: n] = sum(E[i, j], axis=j: 0..n)
compute Z[i: n, c: d] = sum(E[i, j] * V[j, c], axis=j: 0..n) / T[i]
output Z
)";
}

struct Spelling {
  std::string scores;
  std::function<bool(int, int)> sees;
};

std::vector<Spelling> spellings() {
  const std::string head = "compute S[i: n, j: n] = ";
  const auto causal = [](int i, int j) { return j <= i; };
  return {
      {head + "select(j <= i, R[i, j], -inf)", causal},
      {head + "select(j > i, -inf, R[i, j]) * 0.5", causal},
      {"compute B[i: n, j: n] = select(i < j, -inf, float32(0))\n" + head + "R[i, j] + B[i, j]",
       causal},
      {"compute B[i: n, j: n] = j <= i\n" + head + "select(B[i, j], R[i, j], -inf)", causal},
      {head + "select(j >= i, R[i, j], -inf)", [](int i, int j) { return j >= i; }},
      {head + "select(abs(i - j) < 9, R[i, j], -inf)",
       [](int i, int j) { return std::abs(i - j) < 9; }},
      {head + "select(j > i or i - j > 20, -inf, R[i, j])",
       [](int i, int j) { return j <= i && i - j <= 20; }},
      {head + "select(i // 16 == j // 16, R[i, j], -inf)",
       [](int i, int j) { return i / 16 == j / 16; }},
  };
}

/// With equal scores, each result is the mean of the rows of V that it sees.
TEST(Masks, KeepTheNanOfAHiddenRowOut) {
  constexpr int n = 75;
  constexpr int d = 16;
  constexpr int spoilt = 40;
  Numbers values;
  for (int j = 0; j < n; ++j) values.insert(values.end(), d, j == spoilt ? NAN : j);
  const Array ones = array_of(Float32, {n, d}, Numbers(std::size_t{n} * d, 1));
  const Array v = array_of(Float32, {n, d}, values);

  for (const auto& [scores, sees] : spellings()) {
    const Program p = parse_program(attention(scores));
    const Sizes sizes{{"n", n}, {"d", d}};
    for (const std::vector<Array>& results :
         {interpret(p.inputs, p.outputs, {ones, ones, v}),
          build(p.inputs, p.outputs, {.schedule = Schedule()}).run({ones, ones, v}),
          build(p.inputs, p.outputs, {.sizes = sizes}).run({ones, ones, v}),
          build(p.inputs, p.outputs).run({ones, ones, v})}) {
      const Numbers z = numbers_in(results[0]);
      for (int i = 0; i < n; ++i) {
        double total = 0;
        double count = 0;
        for (int j = 0; j < n; ++j) {
          total += sees(i, j) ? j : 0;
          count += sees(i, j) ? 1 : 0;
        }
        const double actual = z[std::size_t{d} * i + 3];
        EXPECT_TRUE(sees(i, spoilt) ? std::isnan(actual) : std::abs(actual - total / count) < 1e-3)
            << scores << ": row " << i << " is " << actual;
      }
    }
  }
}

TEST(Masks, EndTheLoopsOfTheStageBefore) {
  for (const auto& [scores, sees] : spellings()) {
    const Program p = parse_program(attention(scores));
    const std::string loops =
        lower(p.inputs, p.outputs, {.schedule = Schedule(), .sizes = {{"n", 512}, {"d", 8}}});
    EXPECT_FALSE(mentions(loops.substr(0, loops.find("R[i, j] =")), {"for j in 0..512:"})) << loops;
    EXPECT_TRUE(matches_interpreter(p, {{"n", 290}, {"d", 24}})) << scores;
  }
}

TEST(Masks, LeaveAnOutputWhole) {
  const std::string text = R"(placeholder A: float32[n, n]
compute P[i: n, j: n] = A[i, j] * 2
compute Z[i: n] = sum(P[i, j], axis=j: 0..n, where=j <= i)
output P, Z
)";
  EXPECT_TRUE(matches_interpreter(text, {{"n", 70}}));
}

TEST(Masks, ServeReadersWithOppositeMasks) {
  const std::string text = R"(placeholder A: float32[n, 20]
placeholder B: float32[20, n]
compute P[i: n, j: n] = sum(A[i, k] * B[k, j], axis=k: 0..20)
compute low[i: n] = sum(P[i, j], axis=j: 0..n, where=j <= i)
compute high[i: n] = max(P[i, j], axis=j: 0..n, where=j > i - 3)
output low, high
)";
  EXPECT_TRUE(matches_interpreter(text, {{"n", 70}}));
}

TEST(Masks, DoNotIncludePadding) {
  const Program p = parse_program(R"(placeholder X: float32[3]
placeholder W: float32[2]
compute Z[i: 3] = sum(select(i + r < 3, X[i + r], 0) * W[r], axis=r: 0..2)
output Z
)");
  const Array x = array_of(Float32, {3}, {1, 2, 3});
  const Array w = array_of(Float32, {2}, {1, NAN});
  EXPECT_TRUE(std::isnan(numbers_in(build(p.inputs, p.outputs).run({x, w})[0])[2]));
}

TEST(Masks, ReachTheGradient) {
  std::string text = attention("compute S[i: n, j: n] = select(j <= i, R[i, j], -inf)");
  text = std::regex_replace(text, std::regex("output Z"),
                            "placeholder G: float32[n, d]\n"
                            "let (dQ, dK, dV) = gradient(Z, wrt=(Q, K, V), seed=G)\n"
                            "output dQ, dK, dV");
  EXPECT_TRUE(matches_interpreter(text, {{"n", 90}, {"d", 17}}));
}

}  // namespace
}  // namespace texc::test
