// Subgraphs, functions, and shapes that data decides.

#include <fmt/core.h>

#include "frontend/onnx/format/model_file.h"
#include "onnx/round_trip.h"
#include "support/errors.h"
#include "texc/kernel.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

const Sizes sizes{{"n", 3}, {"m", 5}};

class LoadStructure : public WithOnnxTools {
 protected:
  static ::testing::AssertionResult is_refused(std::string_view graph,
                                               const std::vector<std::string>& words) {
    return refuses([&] { load_onnx(ModelFolder(18, graph).model()); }, words);
  }
};

RoundTrip with_first(DType dtype, std::string_view scalar) {
  return {sizes, {make_array(dtype, {}, scalar)}};
}

TEST_F(LoadStructure, DataChoosesABranchAndItsShape) {
  for (const char* condition : {"0", "1"}) {
    EXPECT_TRUE(loads_right(18, R"((bool c, float[n, m] x) => (y) {
      y = If<then_branch = a () => (float[?, ?] t) { t = Softmax(x) },
             else_branch = b () => (float[?, ?] e) { e = Concat<axis = 0>(x, x) }>(c) })",
                            with_first(Bool, condition)));
  }
}

TEST_F(LoadStructure, TheBranchThatIsNotTakenCannotFail) {
  EXPECT_TRUE(loads_right(18, R"((int64 i, float[n, m] x) => (y) <int64 three = {3}> {
    c = Less(i, three)
    y = If<then_branch = a () => (float[?] t) { t = Gather(x, i) },
           else_branch = b () => (float[?] e) { e = ReduceMax<keepdims = 0>(x, first) }>(c)
    first = Constant<value_ints = [0]>() })",
                          with_first(Int64, "7")));
}

TEST_F(LoadStructure, ShapesChooseABranchAsTheModelLoads) {
  const ModelFolder folder(18, R"((float[n, 1] x) => (y) <int64[1] one = {1}> {
    last = Shape<start = 1>(x)
    c = Equal(last, one)
    y = If<then_branch = a () => (float[?] t) { t = Squeeze(x, one) },
           else_branch = b () => (float[?, ?] e) { e = Identity(x) }>(c) })");
  EXPECT_EQ(load_onnx(folder.model()).outputs[0].rank(), 1);
}

TEST_F(LoadStructure, ALoopRunsForACountOrUntilItsDataEndsIt) {
  for (const char* count : {"0", "1", "40"}) {
    EXPECT_TRUE(loads_right(18, R"((int64 count, float[n, m] x) => (y) {
      y = Loop<body = step (int64 i, bool go, float[n, m] h) => (bool more, float[n, m] next) {
        more = Identity(go)
        both = Add(h, x)
        next = Tanh(both) }>(count, "", x) })",
                            with_first(Int64, count)));
  }
  for (const char* limit : {"0.5", "200"}) {
    EXPECT_TRUE(loads_right(18, R"((float limit) => (y, all) <float one = {1}, bool yes = {1}> {
      y, all = Loop<body = step (int64 i, bool go, float h) => (bool more, float next, float seen) {
        next = Add(h, one)
        seen = Mul(h, h)
        more = Less(next, limit) }>("", yes, one) })",
                            with_first(Float32, limit)));
  }
}

TEST_F(LoadStructure, ACallChecksThatALoopKeepsItsShapes) {
  const Program program =
      load_onnx(ModelFolder(18, R"((int64 count, float[n] x, float[m] part) => (y) {
    y = Loop<body = step (int64 i, bool go, float[?] h) => (bool more, float[?] next) {
      more = Identity(go)
      next = Concat<axis = 0>(h, part) }>(count, "", x) })")
                    .model());
  const Kernel kernel = build(program.inputs, program.outputs);
  const Array x = make_array(Float32, {2}, "1 2");
  const auto after = [&](const char* count) {
    return kernel.run({make_array(Int64, {}, count), x, x})[0];
  };
  EXPECT_TRUE(arrays_agree(after("0"), x));
  EXPECT_TRUE(refuses([&] { after("3"); }, {"a loop changes an extent from 2 to 4"}));
}

TEST_F(LoadStructure, AScanRunsAlongAnyAxisAndEitherWay) {
  EXPECT_TRUE(loads_right(18, R"((float[n] h, float[n, m] x) => (last, y) {
    last, y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [1],
      body = step (float[n] before, float[n] column) => (float[n] after, float[n] shown) {
        both = Add(before, column)
        after = Softmax(both)
        shown = Neg(after) }>(h, x) })",
                          {sizes}));
}

TEST_F(LoadStructure, ShapesMayComeFromData) {
  EXPECT_TRUE(loads_right(18, R"((float[n, m] x) => (y) <float zero = {0}> {
    positive = Greater(x, zero)
    places = NonZero(positive)
    rows = Transpose(places)
    values = GatherND(x, rows)
    count = Shape(values)
    ones = ConstantOfShape<value = float[1] {1}>(count)
    y = Add(values, ones) })",
                          {sizes}));
}

TEST_F(LoadStructure, ManyPartsOfSizesFromDataAreJoined) {
  std::string nodes;
  std::string parts;
  for (int i = 0; i < 12; ++i) {
    nodes += fmt::format(
        "t{0} = Constant<value_float = 0.{0}>() c{0} = Greater(x, t{0}) p{0} = Compress(x, c{0})\n",
        i);
    parts += fmt::format("{}p{}", i == 0 ? "" : ", ", i);
  }
  EXPECT_TRUE(loads_right(
      18, fmt::format("(float[m] x) => (y) {{ {} y = Concat<axis = 0>({}) }}", nodes, parts),
      {sizes}));
}

TEST_F(LoadStructure, TheExtentsOfManyWindowsStayShortFormulas) {
  std::string nodes = "s0 = Shape(x)";
  for (int i = 0; i < 12; ++i)
    nodes +=
        fmt::format(" a{0} = Sub(s{0}, one) b{0} = Div(a{0}, two) s{1} = Add(b{0}, one)", i, i + 1);
  EXPECT_TRUE(loads_right(18,
                          fmt::format("(float[m] x) => (y) <int64 one = {{1}}, int64 two = {{2}}> "
                                      "{{ {} y = ConstantOfShape(s12) }}",
                                      nodes),
                          {{{"m", 9000}}}));
}

TEST_F(LoadStructure, ASymbolicSizeOfOneBroadcasts) {
  for (const Sizes& each :
       {Sizes{{"n", 1}, {"m", 4}}, Sizes{{"n", 4}, {"m", 1}}, Sizes{{"n", 4}, {"m", 4}}})
    EXPECT_TRUE(loads_right(18, "(float[n, 3] a, float[m, 3] b) => (y) { y = Add(a, b) }", {each}));
  EXPECT_FALSE(loads_right(18, "(float[n, 3] a, float[m, 3] b) => (y) { y = Add(a, b) }", {sizes}));
}

std::string function(std::string_view name, std::string_view nodes) {
  return fmt::format(
      R"(<domain: "com.example", opset_import: ["": 18, "com.example": 3]> {} <slope> (a) => (b) {{ {} }})",
      name, nodes);
}

TEST_F(LoadStructure, AModelDefinesItsOwnFunctions) {
  EXPECT_TRUE(loads_right(
      18,
      "(float[n, m] x) => (y) { t = com.example.Outer<slope = 0.5>(x) y = com.example.Outer<slope "
      "= 2.0>(t) }" +
          function("Outer", "t = com.example.Inner<slope: float = @slope>(a) b = Sub(t, a)") +
          function("Inner", "b = LeakyRelu<alpha: float = @slope>(a)"),
      {sizes}));
}

TEST_F(LoadStructure, FunctionsThatRecurOrMultiplyAreRefused) {
  const std::string call = "(float[n] x) => (y) { y = com.example.F0(x) }";
  EXPECT_TRUE(is_refused(
      call + function("F0", "b = com.example.F1(a)") + function("F1", "b = com.example.F0(a)"),
      {"calls itself"}));
  const auto chain = [&](int depth, int calls) {
    std::string text = call + function(fmt::format("F{}", depth), "b = Neg(a)");
    for (int i = 0; i < depth; ++i) {
      std::string nodes;
      for (int c = 1; c < calls; ++c) nodes += fmt::format("t{} = com.example.F{}(a) ", c, i + 1);
      text += function(fmt::format("F{}", i), nodes + fmt::format("b = com.example.F{}(a)", i + 1));
    }
    return text;
  };
  EXPECT_TRUE(is_refused(chain(17, 1), {"more than 16 deep"}));
  EXPECT_TRUE(is_refused(chain(14, 10), {"more than 200000 nodes"}));
}

TEST(LoadDeepGraphs, AreRefused) {
  onnx_io::Graph graph{.outputs = {{"x"}}};
  for (int i = 0; i < 17; ++i) {
    const auto inner = std::make_shared<const onnx_io::Graph>(graph);
    graph = {.outputs = {{"y"}}, .nodes = {{"If", {"x"}, {"y"}, {{"then_branch", inner}}}}};
  }
  const TemporaryFolder folder;
  onnx_io::write_model(folder / "deep.onnx", {{{"", 18}}, graph});
  EXPECT_TRUE(refuses([&] { load_onnx(folder / "deep.onnx"); }, {"more than 16 deep"}));
}

TEST_F(LoadStructure, WhatIsUnsupportedWithinASubgraphIsListed) {
  EXPECT_TRUE(is_refused(R"((bool c, float[n] x) => (y) {
    y = If<then_branch = a () => (t) { t = com.example.Strange(x) },
           else_branch = b () => (e) { e = com.example.Odd(x) }>(c) })",
                         {"2 unsupported", "Strange", "Odd"}));
  EXPECT_TRUE(
      is_refused("(seq(float[n]) x) => (y) { y = SequenceLength(x) }", {"\"x\" is not a tensor"}));
}

TEST_F(LoadStructure, DrawsFollowTheirDistributionAndTheSeed) {
  const Program program = load_onnx(
      ModelFolder(18, R"(() => (mean, square, share) <float[1, 2] logits = {0, 1.0986123}> {
    x = RandomNormal<shape = [100000], mean = 3.0, scale = 2.0>()
    mean = ReduceMean<keepdims = 0>(x)
    squares = Mul(x, x)
    square = ReduceMean<keepdims = 0>(squares)
    picks = Multinomial<sample_size = 100000>(logits)
    ones = Cast<to = 1>(picks)
    share = ReduceMean<keepdims = 0>(ones) })")
          .model());
  ASSERT_EQ(program.inputs.back().name(), random_seed_input);
  const Kernel kernel = build(program.inputs, program.outputs);
  const auto drawn = [&](const char* seed) { return kernel.run({make_array(Int64, {}, seed)}); };
  for (const auto& [output, expected] : {std::pair{0, "3"}, {1, "13"}, {2, "0.75"}})
    EXPECT_TRUE(arrays_agree(drawn("1")[output], make_array(Float32, {}, expected), {0.015, 0}));
  EXPECT_TRUE(arrays_agree(drawn("1")[0], drawn("1")[0]));
  EXPECT_FALSE(arrays_agree(drawn("1")[0], drawn("2")[0]));
}

}  // namespace
}  // namespace texc::test
