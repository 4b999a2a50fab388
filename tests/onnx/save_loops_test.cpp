// Recurrences, sorts and sizes from data, out to ONNX Runtime and back.

#include "onnx/round_trip.h"
#include "support/errors.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

class SaveLoops : public WithOnnxTools {
 protected:
  /// `steps` defines H from X, which are both n by m.
  static ::testing::AssertionResult saves(const std::string& steps, std::int64_t n = 6) {
    return round_trips(
        "placeholder X: float32[n, m]\nstate H: float32[n, m]\n" + steps + "\noutput H",
        {.sizes = {{"n", n}, {"m", 4}}, .nodes = {"Loop"}});
  }
};

TEST_F(SaveLoops, AStepReadsAFewStepsBackOrOn) {
  EXPECT_TRUE(
      saves("compute H[t: n, i: m] = tanh(X[t, i] + select(t > 2, H[t - 1, i] - H[t - 3, m - 1 - "
            "i], 0))"));
  EXPECT_TRUE(saves("compute H[i: n, t: m] = X[i, t] + select(t < m - 1, 0.5 * H[i, t + 1], 0)"));
  EXPECT_TRUE(saves("compute H[t: n, i: m] = X[t, i] + select(t > 0, H[t - 1, i], 0)", 0));
}

TEST_F(SaveLoops, AStepReadsAllBeforeIt) {
  EXPECT_TRUE(saves(
      "compute H[t: n, i: m] = tanh(X[t, i] + sum(H[k, i] * H[t - 1 - k, i], axis=k: 0..t))"));
}

TEST_F(SaveLoops, ALoopLiesWithinAStep) {
  EXPECT_TRUE(
      saves("compute H[i: n, j: m] = X[i, j] + minimum(select(i > 0, H[i - 1, j], 0), select(j > "
            "0, H[i, j - 1], 0))"));
}

TEST_F(SaveLoops, AStepHoldsScansSortsAndScatters) {
  EXPECT_TRUE(saves(R"(compute before[t: n, i: m] = X[t, i] + select(t > 0, H[t - 1, i], 0)
let sorted = sort(cumsum(before))
scatter moved[t, i // 2] = sum(sorted[t, i], axis=(t: 0..n, i: 0..m), initial=X)
compute H[t: n, i: m] = tanh(moved[t, i]))"));
}

TEST_F(SaveLoops, StagesHaveDifferentNumbersOfSteps) {
  EXPECT_TRUE(round_trips(R"(placeholder X: float32[n, m]
state H: float32[n + 1, m]
compute G[t: n, i: m] = sin(H[t, i] + X[t, i])
compute H[t: n + 1, i: m] = select(t > 0, G[t - 1, i], 1)
output H, G)",
                          {.sizes = {{"n", 5}, {"m", 3}}}));
}

TEST_F(SaveLoops, AnInputsExtentIsAMultipleOfTheStates) {
  EXPECT_TRUE(round_trips(R"(placeholder X: float32[n, 2, 3]
placeholder W: float32[3 * m, 3]
placeholder R: float32[3 * m, m]
let (Y, H) = gru(X, W, R)
output Y)",
                          {.sizes = {{"n", 5}, {"m", 4}}, .nodes = {"Loop"}}));
}

TEST_F(SaveLoops, ASortPutsNaNLastAndKeepsTiesInOrder) {
  for (const DType dtype : {Float32, Float64}) {
    EXPECT_TRUE(round_trips(
        std::string("placeholder X: ").append(to_string(dtype)) +
            "[7]\nlet (V, I) = topk(X, 5)\nlet A = argsort(X)\noutput V, I, A",
        {.inputs = {make_array(dtype, {7}, "inf nan 1 -inf 1 nan inf")}, .nodes = {"TopK"}}));
  }
}

TEST_F(SaveLoops, ASizeFromDataCannotBeFixed) {
  const Program program =
      parse_program("placeholder X: int64[]\nsize k = abs(X[]) % 5\ncompute Y[i: k] = i\noutput Y");
  EXPECT_TRUE(round_trips(program));
  EXPECT_TRUE(refuses([&] { serialize_onnx(program, {{"k", 2}}); }, {"comes from data"}));
}

}  // namespace
}  // namespace texc::test
