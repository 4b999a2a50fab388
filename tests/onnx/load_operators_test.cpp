// What ONNX's own operator tests leave out: older opsets, symbolic sizes, and rarer attributes.

#include <fmt/core.h>

#include "ir/graph.h"
#include "onnx/round_trip.h"
#include "support/errors.h"
#include "texc/kernel.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

const Sizes sizes{{"n", 2}, {"m", 6}, {"h", 7}, {"w", 8}};

class LoadOperators : public WithOnnxTools {
 protected:
  /// Nodes from the image x to y.
  static ::testing::AssertionResult on_image(int opset, std::string_view nodes,
                                             std::string_view inputs = "") {
    return loads_right(
        opset, fmt::format("(float[n, 4, h, w] x {}) => (y) {{ {} }}", inputs, nodes), {sizes});
  }

  /// For a graph without inputs, where ONNX Runtime does not follow the specification.
  static ::testing::AssertionResult gives(int opset, std::string_view graph,
                                          const Array& expected) {
    const Program program = load_onnx(ModelFolder(opset, graph).model());
    return arrays_agree(build({}, program.outputs).run({})[0], expected, {1e-6, 0});
  }
};

TEST_F(LoadOperators, EachOpsetHasItsOwnMeaning) {
  for (const int opset : {7, 11, 13}) {
    EXPECT_TRUE(on_image(opset, "y = Softmax(x)"));
    EXPECT_TRUE(on_image(opset, "y = LogSoftmax<axis = 2>(x)"));
  }
  EXPECT_TRUE(on_image(7, "y = Clip<min = -0.5, max = 0.25>(x)"));
  EXPECT_TRUE(gives(9, "() => (y) <float[2] x = {-inf, 3}> { y = Clip<max = 1.0>(x) }",
                    make_array(Float32, {2}, "-3.4028235e38 1")));
  EXPECT_TRUE(on_image(11, R"(y = Clip(x, "", top))", ", float top"));
  EXPECT_TRUE(on_image(9, "y = Slice<starts = [1, -3], ends = [99, -1], axes = [3, 2]>(x)"));
  EXPECT_TRUE(on_image(9, "y = Pad<pads = [0, 0, 1, -2, 0, 1, 0, 3], value = 1.5>(x)"));
  EXPECT_TRUE(on_image(11, "a = Unsqueeze<axes = [-1, 0]>(x) y = Squeeze<axes = [0]>(a)"));
  EXPECT_TRUE(on_image(11, "a, y = Split<axis = 1, split = [1, 3]>(x)"));
  EXPECT_TRUE(on_image(13, "a, y = Split<axis = -1>(x)"));
  EXPECT_TRUE(on_image(18, "a, b, y = Split<axis = 2, num_outputs = 3>(x)"));
  EXPECT_TRUE(on_image(12, "y = ReduceSum<axes = [0, -1], keepdims = 0>(x)"));
  EXPECT_TRUE(on_image(17, "y = ReduceL2<axes = [1]>(x)"));
  EXPECT_TRUE(on_image(18, "y = ReduceSumSquare<noop_with_empty_axes = 1>(x)"));
  EXPECT_TRUE(
      gives(18,
            "() => (y) <float[1, 4] x = {1, 3, 7, 5}, float[2] s = {2, 3}, float[2] b = {0, 10}> {"
            "y = GroupNormalization<num_groups = 2, epsilon = 0.0>(x, s, b) }",
            make_array(Float32, {1, 4}, "-2 2 13 7")));
  EXPECT_TRUE(on_image(7, "y = Dropout<ratio = 0.3>(x)"));
  EXPECT_TRUE(
      on_image(9, "y = Scatter<axis = 1>(x, i, u)", ", int64[1, 1, 2, 2] i, float[1, 1, 2, 2] u"));
  EXPECT_TRUE(loads_right(7,
                          "(float[2, 3, 2] x, float[3, 2] s, float[3, 2] b) => (y) {"
                          "v = Abs(b) y = BatchNormalization<spatial = 0>(x, s, b, s, v) }"));
}

TEST_F(LoadOperators, AnRnnOfOneDirectionMayListTheActivationsOfTwo) {
  for (const auto& [name, expected] : {std::pair{"Tanh", "0.96402758"}, {"Relu", "2"}}) {
    EXPECT_TRUE(
        gives(18,
              fmt::format("() => (y) <float[1, 1, 1] x = {{1}}, float[1, 1, 1] w = {{2}}> {{"
                          R"(y = RNN<hidden_size = 1, activations = ["{0}", "{0}"]>(x, w, w) }})",
                          name),
              make_array(Float32, {1, 1, 1, 1}, expected)));
  }
}

TEST_F(LoadOperators, SlicesFromTheEndsOfInt64) {
  for (const char* start : {"9223372036854775807", "-9223372036854775808"}) {
    for (const int step : {-2, 2}) {
      EXPECT_TRUE(
          loads_right(13,
                      fmt::format("(float[m] x) => (y) <int64[1] a = {{{}}}, int64[1] b = {{-9}},"
                                  R"(int64[1] s = {{{}}}> {{ y = Slice(x, a, b, "", s) }})",
                                  start, step),
                      {sizes}));
    }
  }
}

TEST_F(LoadOperators, Windows) {
  for (const char* padding : {"SAME_UPPER", "SAME_LOWER", "VALID"}) {
    const auto with = [&](const char* node, const char* inputs = "") {
      return on_image(
          19, fmt::format(fmt::runtime(node), fmt::format("auto_pad = \"{}\"", padding)), inputs);
    };
    EXPECT_TRUE(with("y = Conv<{}, strides = [2, 3], group = 2>(x, f)", ", float[6, 2, 3, 4] f"));
    EXPECT_TRUE(with("y = ConvTranspose<{}, strides = [2, 3]>(x, f)", ", float[4, 2, 3, 4] f"));
    EXPECT_TRUE(with("y = MaxPool<{}, kernel_shape = [2, 3], strides = [1, 2]>(x)"));
    EXPECT_TRUE(with("y = AveragePool<{}, kernel_shape = [2, 3], count_include_pad = 1>(x)"));
  }
  for (const int order : {0, 1}) {
    EXPECT_TRUE(on_image(
        12, fmt::format("r = Round(x) p, y = MaxPool<kernel_shape = [3, 2], strides = [2, 2], "
                        "pads = [1, 0, 1, 1], storage_order = {}>(r)",
                        order)));
  }
  EXPECT_TRUE(loads_right(11,
                          "(float[1, 2, 4, 3] x, float[2, 1, 3, 3] f) => (y) {"
                          "y = ConvTranspose<strides = [2, 2], output_shape = [6, 8]>(x, f) }"));
}

TEST_F(LoadOperators, Integers) {
  const auto of = [](const char* node, const char* a, const char* b) {
    return loads_right(18, fmt::format("(int32[4, 1] a, int32[4] b) => (y) {{ {} }}", node),
                       {.inputs = {make_array(Int32, {4, 1}, a), make_array(Int32, {4}, b)}});
  };
  EXPECT_TRUE(of("y = Div(a, b)", "-7 7 0 -8", "2 -2 -9 1"));
  EXPECT_TRUE(of("y = Mod(a, b)", "-7 7 0 -8", "2 -2 -9 1"));
  EXPECT_TRUE(of("y = Mod<fmod = 1>(a, b)", "-7 7 0 -8", "2 -2 -9 1"));
  EXPECT_TRUE(of("y = Pow(a, b)", "-1 1 3 -2", "0 19 -3 2"));
  EXPECT_TRUE(of("e = Cast<to = 1>(b) y = Pow(a, e)", "10 5 3 7", "0 1 3 9"));
  EXPECT_TRUE(of("y = ReduceMean(b)", "0", "-1 -2 -3 -5"));
  EXPECT_TRUE(of("y = ReduceL2(b)", "0", "1 2 3 5"));
  EXPECT_TRUE(of("y = Gather(a, b)", "5 6 7 8", "-1 -4 0 3"));
}

TEST_F(LoadOperators, PowKeepsAnIntegerExponent) {
  EXPECT_TRUE(loads_right(18, "(float[3] x, int32[3] e) => (y) { y = Pow(x, e) }",
                          {.inputs = {make_array(Float32, {3}, "-1 -1.0000001 2"),
                                      make_array(Int32, {3}, "16777217 100000003 -3")}}));
  EXPECT_TRUE(gives(18,
                    "() => (y) <double[3] x = {-1, -1, -2}, int64[3] e = {9007199254740993, "
                    "9007199254740994, 9223372036854775807}> { y = Pow(x, e) }",
                    make_array(Float64, {3}, "-1 1 -inf")));
  EXPECT_TRUE(gives(18, "() => (y) <float x = {-1}, int64 e = {16777217}> { y = Pow(x, e) }",
                    make_array(Float32, {}, "-1")));
}

TEST_F(LoadOperators, MeansOfIntegersDoNotWrap) {
  EXPECT_TRUE(gives(17,
                    "() => (y) <int64[2, 2] x = {6000000000000000001, 8000000000000000000, "
                    "-6000000000000000001, -8000000000000000000}> {"
                    "y = ReduceMean<axes = [1], keepdims = 0>(x) }",
                    make_array(Int64, {2}, "7e18 -7e18")));
}

TEST_F(LoadOperators, TheMomentsOfFlatDataAreExact) {
  EXPECT_TRUE(gives(15,
                    "() => (y) <int64[2] shape = {5003, 1}, float level = {1234.567}, "
                    "float[1] one = {1}, float[1] zero = {0}> { x = Expand(level, shape) "
                    "z, m, v = BatchNormalization<training_mode = 1>(x, one, zero, zero, one) "
                    "y = ReduceL1<keepdims = 0>(z) }",
                    make_array(Float32, {}, "0")));
}

TEST_F(LoadOperators, HalfModelsKeepFloat32BetweenNodes) {
  const RoundTrip large{.inputs = {make_array(Float16, {2, 2}, "300 -400 1000 2000")}};
  for (const char* nodes : {
           "s = Mul(x, x) m = ReduceMean<axes = [1]>(s) r = Sqrt(m) y = Div(x, r)",
           "p = MatMul(x, x) q = Abs(p) y = Sqrt(q)",
           "s = Mul(x, x) y = Cast<to = 1>(s)",
       }) {
    EXPECT_TRUE(loads_right(17, fmt::format("(float16[2, 2] x) => (y) {{ {} }}", nodes), large));
  }
  const auto from_300 = [](const char* nodes, const char* expected) {
    return gives(
        17, fmt::format("() => (y) <float[1] a = {{300}}> {{ x = Cast<to = 10>(a) {} }}", nodes),
        make_array(Float16, {1}, expected));
  };
  EXPECT_TRUE(from_300("s = Mul(x, x) t = Transpose(s) u = Identity(t) y = Div(u, x)", "300"));
  EXPECT_TRUE(from_300("s = Mul(a, a) t = Cast<to = 10>(s) y = Div(t, x)", "inf"));
  EXPECT_TRUE(from_300("y = Mul(x, x)", "inf"));
}

TEST_F(LoadOperators, OptionalInputsAndOutputs) {
  EXPECT_TRUE(loads_right(
      17, R"((float[n, m] x, float[m] s) => (y, r) { y, "", r = LayerNormalization(x, s) })",
      {sizes}));
  EXPECT_TRUE(loads_right(18, R"((float[n, m] x) => (y) <int64[2] p = {2, -1}, int64[1] a = {-1}> {
                                 y = Pad<mode = "reflect">(x, p, "", a) })",
                          {sizes}));
  EXPECT_TRUE(loads_right(
      15,
      "(float[n, 3, m] x, float[3] s, float[3] v) => (y, a, b) {"
      "y, a, b = BatchNormalization<training_mode = 1, momentum = 0.75>(x, s, v, s, v) }",
      {sizes}));
  EXPECT_TRUE(loads_right(13, "(float[n, m] x) => (y, mask) { y, mask = Dropout(x) }", {sizes}));
}

TEST_F(LoadOperators, EdgesOfTheSpecification) {
  EXPECT_TRUE(
      gives(13,
            "() => (y) <int32[3] x = {4, 5, 6}, int64[1] far = {-9}, int64[1] back = {-1}> {"
            R"(y = Slice(x, far, far, "", back) })",
            make_array(Int32, {1}, "4")));
  EXPECT_TRUE(gives(29,
                    "() => (y) <float[2, 1, 2] a = {1, 2, 3, 4}, float[1, 1] b = {10}, float[2, 1, "
                    "1] c = {1, 2}> {"
                    "y = Gemm<transA = 1>(a, b, c) }",
                    make_array(Float32, {2, 2, 1}, "11 21 32 42")));
  EXPECT_TRUE(gives(
      13, "() => (y) <float[1, 1] a = {2}, float c = {nan}> { y = Gemm<beta = 0.0>(a, a, c) }",
      make_array(Float32, {1, 1}, "4")));
  EXPECT_TRUE(
      gives(18,
            "() => (y) <bool[3] x = {0, 1, 0}, int64[3] i = {0, 0, 1}, bool[3] u = {1, 1, 0}> {"
            R"(y = ScatterElements<reduction = "add">(x, i, u) })",
            make_array(Bool, {3}, "1 1 0")));
  EXPECT_TRUE(gives(15,
                    "() => (y) <int64 a = {3}, int64 b = {39}, int64 c = {4052555153018976260}> {"
                    "p = Pow(a, b) y = Sub(p, c) }",
                    make_array(Int64, {}, "7")));
  EXPECT_TRUE(gives(13, "() => (y) { y = Constant<value_floats = [1.5, 2.0]>() }",
                    make_array(Float32, {2}, "1.5 2")));
}

TEST_F(LoadOperators, ShapesFoldOverSymbolicSizes) {
  constexpr const char* constants =
      "(float[n, m] x) => (y) <int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] "
      "open = {-1},"
      "int64[1] two = {2}, int64[1] three = {3}, float half = {2.0}>";
  const auto folds = [&](const char* nodes) {
    return loads_right(18, fmt::format("{} {{ s = Shape(x) {} }}", constants, nodes), {sizes});
  };
  EXPECT_TRUE(folds("b = Gather(s, first) t = Concat<axis = 0>(b, two, open) y = Reshape(x, t)"));
  EXPECT_TRUE(folds(
      "p = ReduceProd(s) q = Div(p, three) t = Concat<axis = 0>(three, q) y = Reshape(x, t)"));
  EXPECT_TRUE(folds("l = Gather(s, one) r = Range(zero, l, one) c = CastLike(r, x) y = Add(x, c)"));
  EXPECT_TRUE(
      folds("a = Cast<to = 6>(s) b = Mul(a, a) t = Cast<to = 7>(b) y = ConstantOfShape(t)"));
  EXPECT_TRUE(
      folds("a = Cast<to = 1>(s) b = Div(a, half) c = Ceil(b) t = Cast<to = 7>(c) z = Sub(t, t) y "
            "= Slice(x, z, t)"));
  EXPECT_TRUE(folds(
      "t = Concat<axis = 0>(three, s) e = Equal(t, open) u = Where(e, two, t) y = Expand(x, u)"));
  EXPECT_TRUE(folds("t = CumSum(s, zero) u = ScatterElements(t, first, three) y = Tile(x, u)"));
  EXPECT_TRUE(folds("c = Size(x) f = Cast<to = 1>(c) y = Div(x, f)"));

  const ModelFolder folder(
      18, fmt::format("{} {{ s = Shape(x) b = Gather(s, first) t = Concat<axis = 0>(b, two, open)"
                      "y = Reshape(x, t) }}",
                      constants));
  const Program program = load_onnx(folder.model());
  EXPECT_TRUE(program.outputs[0].shape()[0].same_as(program.inputs[0].shape()[0]));
  EXPECT_EQ(ir::stages_behind(program.outputs).size(), 2);
}

TEST_F(LoadOperators, AnExtentThatIsSpelledAnotherWayIsRecognised) {
  const Program program = load_onnx(
      ModelFolder(
          18,
          "(float[n, 8] x) => (y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, "
          "int64[1] three = {3}, int64[1] end = {9223372036854775807}, int64[2] rest = {-1, 4}> {"
          " h = Slice(x, two, end, zero, two) s = Shape<end = 1>(x) a = Sub(s, three) b = Div(a, "
          "two) c = Add(b, one) t = Concat<axis = 0>(c, rest) y = Reshape(h, t) }")
          .model());
  EXPECT_EQ(to_integer(program.outputs[0].shape()[1]), 2);
  const Array y = build(program.inputs, program.outputs).run({make_array(Float32, {9, 8}, "1")})[0];
  EXPECT_TRUE(arrays_agree(y, make_array(Float32, {4, 2, 4}, "1")));
}

TEST_F(LoadOperators, WhatSymbolicSizesLeaveOpenIsCheckedAtEachCall) {
  const auto call = [](const char* graph, const Array& x) {
    const Program program = load_onnx(ModelFolder(18, graph).model());
    build(program.inputs, program.outputs).run({x});
  };
  EXPECT_TRUE(refuses(
      [&] { call("(float[n, 1] x) => (y) { y = Squeeze(x) }", make_array(Float32, {1, 1}, "0")); },
      {"n must be fixed", "Squeeze"}));
  EXPECT_TRUE(refuses(
      [&] {
        call(
            "(float[n] x) => (y) { s = Shape(x) t = Cast<to = 3>(s) u = Cast<to = 7>(t) y = "
            "ConstantOfShape(u) }",
            make_array(Float32, {300}, "0"));
      },
      {"int8", "300"}));
  EXPECT_TRUE(refuses(
      [&] {
        call("(float[n, m] x) => (y) { t = Transpose(x) s = Shape(t) y = Reshape(x, s) }",
             make_array(Float32, {3, 0}, ""));
      },
      {"empty in dimension 0"}));
}

}  // namespace
}  // namespace texc::test
