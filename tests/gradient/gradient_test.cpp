// What finite differences cannot show: kinks, NaN, types, errors and the form of the result.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gradient/finite_differences.h"
#include "ir/gradient/kept_totals.h"
#include "ir/graph.h"
#include "ir/walk.h"
#include "support/arrays.h"
#include "support/cuda.h"
#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

/// The gradient of the sum of Y with respect to the vector X, differentiated `order` times.
Numbers slopes(std::string_view statements, const Numbers& x, int order = 1,
               DType dtype = Float64) {
  Program p = parse_program(fmt::format("placeholder X: {}[n]\nreduce_axis k: 0..n\n{}\noutput Y",
                                        to_string(dtype), statements));
  for (int i = 0; i < order; ++i) p.outputs = gradient(p.outputs, p.inputs);
  EXPECT_EQ(p.outputs[0].dtype(), dtype);
  const Array input = array_of(dtype, {std::ssize(x)}, x);
  Numbers interpreted = numbers_in(interpret(p.inputs, p.outputs, {input})[0]);
  const Kernel kernel = build(p.inputs, p.outputs, {.target = tested_device()});
  EXPECT_EQ(numbers_in(run_from_host(kernel, {input})[0]), interpreted);
  return interpreted;
}

/// The stages of the gradient program, a line each.
std::string listing(std::string_view text) {
  const Program backward = backward_of(parse_program(text));
  std::string lines;
  for (const ir::StagePtr& stage : ir::stages_behind(backward.outputs)) {
    if (stage->values.empty()) continue;
    lines += fmt::format("{}{} = {}\n", stage->kind == ir::StageKind::Compute ? "" : "scatter ",
                         stage->name(), to_string(stage->values[0]));
  }
  return lines;
}

TEST(Gradient, TiesShareEqually) {
  EXPECT_EQ(slopes("compute Y[] = max(X[k], axis=k)", {3, 1, 3}), (Numbers{0.5, 0, 0.5}));
  EXPECT_EQ(slopes("compute Y[] = minimum(X[0], X[1])", {2, 2}), (Numbers{0.5, 0.5}));
  EXPECT_EQ(slopes("compute Y[i: n] = maximum(X[i], 0) + abs(X[i])", {-1, 0, 1}),
            (Numbers{-1, 0.5, 2}));
  EXPECT_EQ(slopes("compute Y[i: n] = minimum(1, X[i]) + sign(X[i])", {0, 1, 2}),
            (Numbers{1, 0.5, 0}));
  EXPECT_EQ(slopes("let Y = softplus(X)", {0}), Numbers{0.5});
}

TEST(Gradient, ActivationsFollowPyTorchAtTheirKinks) {
  EXPECT_EQ(slopes("let Y = relu(X)", {-1, 0, 1, NAN}), (Numbers{0, 0, 1, 1}));
  EXPECT_EQ(slopes("let Y = leaky_relu(X, 0.25)", {0}), Numbers{0.25});
  EXPECT_EQ(slopes("let Y = hard_sigmoid(X, 0.25, 0.5)", {-2, 0, 2}), (Numbers{0, 0.25, 0}));
  EXPECT_EQ(slopes("let Y = hard_swish(X)", {-3, 3}), (Numbers{0, 1}));
  for (const char* bounded : {"let Y = clip(X, 0, 1)", "compute Y[i: n] = clamp(X[i], 0, 1)"})
    EXPECT_EQ(slopes(bounded, {-1, 0, 0.5, 1, NAN}), (Numbers{0, 0, 1, 0, 0}));
  EXPECT_EQ(slopes("compute Y[] = clamp(X[0], X[1], X[2])", {1, 1, 2}), (Numbers{0.5, 0.5, 0}));
}

TEST(Gradient, ABoundedContractionIsComputedOnce) {
  const Program p = parse_program(
      "placeholder A: float32[n, l]\nplaceholder B: float32[l, m]\n"
      "compute Y[i: n, j: m] = maximum(sum(A[i, k] * B[k, j], axis=k: 0..l) - 2, 0)\n"
      "let dA = gradient(Y, wrt=A)\noutput Y, dA");
  const ir::Graph graph = ir::merge_kept_totals({p.inputs, p.outputs});
  const auto reduces = [](const ir::StagePtr& stage) {
    return !ir::collect(stage->values, ir::Op::Reduce).empty();
  };
  EXPECT_EQ(std::ranges::count_if(graph.stages, reduces), 2);

  const std::vector<Array> results =
      run_from_host(build(p.inputs, p.outputs, {.target = tested_device()}),
                    {array_of(Float32, {3, 1}, {0, 1, 2}), array_of(Float32, {1, 1}, {2})});
  EXPECT_EQ(numbers_in(results[0]), (Numbers{0, 0, 2}));
  EXPECT_EQ(numbers_in(results[1]), (Numbers{0, 1, 2}));
}

// Two copies of such an operand may round differently, and so neither equal their extreme.
TEST(Gradient, ARaggedExtremeIsFoundByItsPosition) {
  const std::string end = "compute E[] = int64(X[0])\n";
  const Numbers x{4, 1, 5, 5, 9};
  EXPECT_EQ(slopes(end + "compute Y[] = max(X[p] * 2 + 1, axis=p: 0..E[])", x),
            (Numbers{0, 0, 2, 0, 0}));
  EXPECT_EQ(slopes(end + "compute Y[] = max(X[p] * 2, axis=p: 0..E[])", x),
            (Numbers{0, 0, 1, 1, 0}));
  EXPECT_EQ(slopes(end + "compute Y[] = min(X[p] * 2 + X[q], axis=(p: 2..E[], q: p..E[]))", x),
            (Numbers{0, 0, 3, 0, 0}));
  EXPECT_EQ(slopes(end + "compute Y[] = max(X[p] * 2 + 1, axis=p: E[]..0)", x), Numbers(5, 0));
  EXPECT_EQ(slopes(end + "scatter Y[p % 2] = max(X[p] * 2 - 6, axis=p: 0..E[] + 1, initial=X)", x),
            (Numbers{0, 0, 1, 3, 3}));
  EXPECT_EQ(slopes(end + "scatter Y[p % 2] = max(X[p] * 2 - 6, axis=p: 0..E[], initial=X)", x),
            (Numbers{1, 0, 1, 3, 1}));
}

TEST(Gradient, WhatIsNotChosenAddsNoNan) {
  const Numbers x{-1, 0, 4};
  const Numbers expected{0, 0, 0.25};
  EXPECT_EQ(slopes("compute Y[i: n] = select(X[i] > 0, sqrt(X[i]), 0)", x), expected);
  EXPECT_EQ(slopes("let R = sqrt(X)\ncompute Y[i: n] = select(X[i] > 0, R[i], 0)", x), expected);
  EXPECT_EQ(slopes("let R = sqrt(X)\nlet Y = slice(R, 2, 3)", x), expected);
  EXPECT_EQ(slopes("compute Y[] = sum(sqrt(X[k]), axis=k, where=k > 1)", x), expected);
  EXPECT_EQ(slopes("compute Y[i: n] = maximum(sqrt(X[i]), 1)", {0, 4}), (Numbers{0, 0.25}));
  EXPECT_EQ(slopes("compute Y[i: n] = minimum(X[i] * inf, 3) + minimum(X[i] / 0.0, 3)", {1}),
            Numbers{0});
  EXPECT_EQ(slopes("compute Y[i: n] = pow(X[i], 2) + pow(X[i], float64(i))", {0, 0}),
            (Numbers{0, 1}));
}

TEST(Gradient, RowsThatAreLeftOutOfAContractionAddNoNan) {
  const std::string layers = R"(
compute A[i: 3, j: n] = select(i == 1, nan, float64(i + j))
compute valid[i: 3] = not isnan(A[i, 0])
compute H[i: 3, j: 2] = sum(A[i, k] * X[k], axis=k)
let R = relu(H)
compute O[i: 3] = sum(R[i, j] * X[j], axis=j: 0..2)
)";
  for (const char* objective : {"compute Y[i: 3] = select(valid[i], O[i], 0)",
                                "compute Y[] = sum(O[i], axis=i: 0..3, where=i != 1)"}) {
    EXPECT_EQ(slopes(layers + objective, {1, 1}), (Numbers{10, 14}));
  }
  EXPECT_EQ(slopes(layers + "let Y = slice(O, 2, 3)", {1, 1}), (Numbers{9, 11}));
  EXPECT_EQ(slopes(layers + "compute Y[i: 3] = select(valid[i], H[i, i * i % 2], 0)", {1, 1}),
            (Numbers{2, 4}));
}

TEST(Gradient, AQueryThatSeesNoKeySpoilsNothing) {
  for (const char* mask : {"i == 0 and j == 0", "select(i == 0 and j == 0, float64(0), -inf)"}) {
    EXPECT_EQ(slopes(fmt::format("compute M[i: n, j: n] = {}\nlet S = unsqueeze(X, 1)\n"
                                 "let Y = attention(S, S, S, M)",
                                 mask),
                     {2, 4}),
              (Numbers{1, 0}));
  }
}

TEST(Gradient, AnUnusedSoftmaxOfNothingAddsNoNan) {
  EXPECT_EQ(slopes("compute S[i: 2, j: n] = X[j] - select(i == 0, inf, 0)\n"
                   "let P = softmax(S)\ncompute Y[] = P[1, 0]",
                   {1, 1}),
            (Numbers{0.25, -0.25}));
}

TEST(Gradient, HalfTypesAccumulateInFloat32) {
  EXPECT_EQ(slopes("compute Y[i: 4096] = X[0] + X[i % 2 + 1]", {1, 1, 1}, 1, Float16),
            (Numbers{4096, 2048, 2048}));
  EXPECT_EQ(slopes("let P = softmax(X)\ncompute Y[] = P[0]", {1, 1}, 1, BFloat16),
            (Numbers{0.25, -0.25}));
}

TEST(Gradient, InputsMayBeStagesUnusedOrOutputs) {
  const Tensor X = placeholder({}, Float32, "X");
  const Tensor U = placeholder({}, Float32, "U");
  const Tensor H = compute(std::vector<Axis>{}, 3 * X(), "H");
  const Tensor Y = compute(std::vector<Axis>{}, H() * H(), "Y");
  const std::vector<Tensor> gradients = gradient({Y, X}, {H, X, U, Y}, {}, {"a", "b", "c", "d"});
  const Array two = array_of(Float32, {}, {2});
  Numbers values;
  for (const Array& result : interpret({X, U}, gradients, {two, two}))
    values.push_back(numbers_in(result)[0]);
  EXPECT_EQ(values, (Numbers{12, 37, 0, 1}));
  EXPECT_EQ(gradients[3].name(), "d");
}

TEST(Gradient, LongChainsNeedNoDeepStack) {
  const Tensor X = placeholder({1}, Float64, "X");
  Tensor Y = X;
  for (int i = 0; i < 20000; ++i) Y = apply_operator("negative", {Y})[0];
  EXPECT_EQ(numbers_in(interpret({X}, gradient({Y}, {X}), {array_of(Float64, {1}, {5})})[0]),
            Numbers{1});
}

TEST(Gradient, ContractionsStayPlain) {
  EXPECT_EQ(listing("placeholder A: float32[n, l]\nplaceholder B: float32[m, l]\n"
                    "compute C[p: n, q: m] = sum(A[p, k] * B[q, k], axis=k: 0..l)\noutput C"),
            "dA = sum(seed_C[i, q] * B[q, j], axis=q)\n"
            "dB = sum(seed_C[p, i] * A[p, j], axis=p)\n");
}

TEST(Gradient, ConvolutionsStayPlain) {
  EXPECT_EQ(listing("placeholder X: float32[n, l, w]\nplaceholder W: float32[m, l, 3]\n"
                    "let C = conv(X, W, padding=1)\noutput C"),
            "dC_padded_spread = select(0 <= x - 2 and x - 2 < w, seed_C[i, j, x - 2], 0.0)\n"
            "dX = sum(dC_padded_spread[i, o, i2 - rx + 3] * W[o, j, rx], axis=(o, rx))\n"
            "C_padded = select(1 <= x and x < w + 1, X[b, c, x - 1], 0.0)\n"
            "dW = sum(seed_C[b, i, x] * C_padded[b, j, i2 + x], axis=(b, x))\n");
}

TEST(Gradient, OnlyWhatCannotBeInvertedScatters) {
  const auto scatters = [](std::string_view call) {
    return listing(fmt::format(
                       "placeholder X: float32[n, l, h, w]\nplaceholder W: float32[m, c, 3, 3]\n"
                       "compute ids[e: 9] = e * e % 5\nlet Y = {}\noutput Y",
                       call))
               .find("scatter") != std::string::npos;
  };
  for (const char* call : {"conv(X, W, stride=2, dilation=3)", "conv(X, W, groups=4)",
                           "conv_transpose(X, W, stride=2)", "max_pool(X, 3, 2)",
                           "reshape(X, [-1, w])", "concat(X, X)", "slice(X, 1, -1, step=2)"}) {
    EXPECT_FALSE(scatters(call)) << call;
  }
  EXPECT_TRUE(scatters("gather(X, ids)"));
}

TEST(Gradient, ThePeakOfASoftmaxCancels) {
  EXPECT_EQ(
      listing("placeholder X: float32[n, m]\nlet Y = log_softmax(X)\noutput Y").find("dY_peak"),
      std::string::npos);
  EXPECT_EQ(listing("placeholder X: float32[n, m]\nplaceholder M: float32[n, n]\n"
                    "let Y = attention(X, X, X, M)\noutput Y")
                .find("dY_peak"),
            std::string::npos);
}

TEST(Gradient, PassesThroughComplexNumbers) {
  EXPECT_TRUE(differentiates(R"(placeholder X: float64[n]
placeholder W: float64[n, 2]
compute Z[i: n] = sum(complex(X[k], X[i]) / conj(complex(W[k, 0], W[k, 1])), axis=k: 0..n)
compute Y[i: n] = abs(Z[i] * Z[i]) + imag(Z[i])
output Y)"));
}

TEST(Gradient, OfARecurrenceRunsInReverse) {
  for (const char* step : {
           "tanh(X[t, i] * select(t > 0, H[t - 1, i], 1) + select(t > 1, H[t - 2, i], 0))",
           "X[t, i] + select(t + 1 < n, sin(sum(H[t + 1, k] * X[0, k], axis=k: 0..m)), 0)",
           "X[t, i] * select(t > 0, H[t - 1, (i + 1) % m], 1) + select(i > 0, H[t, i - 1], 0) / 4",
           "X[t, i] * (1 + sum(H[k, i], axis=k: 0..t) / 4)",
       }) {
    EXPECT_TRUE(
        differentiates(fmt::format("placeholder X: float64[n, m]\nstate H: float64[n, m]\n"
                                   "compute H[t: n, i: m] = {}\noutput H",
                                   step)))
        << step;
  }
}

TEST(Gradient, StopsWhereItIsToldTo) {
  EXPECT_EQ(slopes("compute Y[i: n] = X[i] * stop_gradient(X[i])", {3}), Numbers{3});
}

TEST(Gradient, ErrorsNameTheStage) {
  const auto error = [](std::string_view statements) {
    return error_of([&] { slopes(statements, {1}); });
  };
  EXPECT_EQ(error("reducer pair((a, b), (c, d)) = (a + c, b * d) identity (0, 1)\n"
                  "scatter (Y, Z)[0] = pair((X[k], X[k]), axis=k, initial=(X, X))"),
            "cannot differentiate Y: its reducer pair works on tuples");
  EXPECT_EQ(error("let Y = argmax(X)"),
            "the differentiated output Y must be of a float type, but is int64");

  const Tensor X = placeholder({2}, Float32, "X");
  const Tensor H =
      extern_stage({X}, {placeholder({2}, Float32, "H")}, [](List<View>, List<View>) {})[0];
  EXPECT_TRUE(
      refuses([&] { gradient({H}, {X}); }, {"cannot differentiate H: it calls a host function"}));
  EXPECT_EQ(error_of([&] { gradient({X}, {X}, {placeholder({3}, Float32, "S")}); }),
            "the seed S has the extent 3 in dimension 0, but X has 2");
}

TEST(Gradient, SizesAreStillCheckedAtTheCall) {
  const Program p = parse_program(
      "placeholder A: float32[n]\nplaceholder B: float32[m]\nplaceholder S: float32[l]\n"
      "let Y = add(A, B)\nlet dA = gradient(Y, wrt=A, seed=S)\noutput dA");
  const Array two = array_of(Float32, {2}, {1, 1});
  const Array three = array_of(Float32, {3}, {1, 1, 1});
  EXPECT_TRUE(refuses([&] { interpret(p.inputs, p.outputs, {two, three, two}); },
                      {"add: A has the extent 2", "B has 3"}));
  EXPECT_TRUE(refuses([&] { interpret(p.inputs, p.outputs, {two, two, three}); },
                      {"the seed S has the extent 3"}));
}

}  // namespace
}  // namespace texc::test
