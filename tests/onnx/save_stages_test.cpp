// Hand-written stages, out to ONNX Runtime and back.

#include <fmt/core.h>

#include <algorithm>

#include "frontend/onnx/format/model_file.h"
#include "onnx/round_trip.h"
#include "support/errors.h"
#include "texc/onnx.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

using SaveStages = WithOnnxTools;

const Sizes sizes{{"n", 4}, {"m", 6}, {"l", 5}, {"t", 2}, {"segments", 3}};

/// The stage C over the matrices A and B, the vector V and the indices I.
::testing::AssertionResult stage(std::string_view definition, std::vector<std::string> nodes = {},
                                 const Sizes& given = sizes) {
  return round_trips(fmt::format("placeholder A: float32[n, m]\nplaceholder B: float32[m, l]\n"
                                 "placeholder V: float32[m]\nplaceholder I: int32[l]\n{}\noutput C",
                                 definition),
                     {.sizes = given, .nodes = std::move(nodes)});
}

/// An expression of each pair of elements, x and y, of a vector.
::testing::AssertionResult of_pairs(DType dtype, std::string_view elements, std::string expression,
                                    std::optional<Tolerance> tolerance = std::nullopt) {
  const std::int64_t count = std::ranges::count(elements, ' ') + 1;
  for (const auto& [name, read] : {std::pair("$x", "X[i]"), std::pair("$y", "X[j]")}) {
    for (std::size_t at = 0; (at = expression.find(name)) != std::string::npos;) {
      expression.replace(at, 2, read);
    }
  }
  return round_trips(
      fmt::format("placeholder X: {0}[{1}]\ncompute C[i: {1}, j: {1}] = {2}\noutput C",
                  to_string(dtype), count, expression),
      {.inputs = {make_array(dtype, {count}, elements)}, .tolerance = tolerance});
}

TEST_F(SaveStages, BroadcastsTransposesAndSlices) {
  EXPECT_TRUE(stage("compute C[i: n, j: m] = exp(A[i, j]) * V[j] + 2", {"Exp", "Mul", "Add"}));
  EXPECT_TRUE(stage("compute C[j: m, b: 2, i: n] = A[i, j]", {"Transpose", "Expand"}));
  EXPECT_TRUE(stage("compute C[i: n, j: m, k: l] = A[i, j] - B[j, k]"));
  EXPECT_TRUE(stage("compute C[i: n - 1, j: m // 2] = A[i + 1, 2 * j + 1]", {"Slice"}));
  EXPECT_TRUE(stage("compute C[j: m] = A[n - 1, m - 1 - j] + V[(j + 2) % m]", {"Gather"}));
  EXPECT_TRUE(stage("compute C[i: n * m] = A[i // m, i % m]"));
  EXPECT_TRUE(stage("compute C[i: n] = A[i, i]", {"GatherND"}));
  EXPECT_TRUE(stage("compute C[i: n, j: 3] = float32(i * j + m) / float32(n)", {"Range"}));
  EXPECT_TRUE(stage("compute C[] = 1.5"));
  EXPECT_TRUE(stage("compute C[i: 1, j: m] = V[j]"));
}

TEST_F(SaveStages, GathersAndGuards) {
  EXPECT_TRUE(stage("compute C[k: l, j: m] = A[I[k], j]", {"Gather"}));
  EXPECT_TRUE(stage("compute C[k: l] = B[I[k], k]", {"GatherND"}));
  EXPECT_TRUE(stage("compute C[i: n + 2, j: m] = select(i >= 1 and i <= n, A[i - 1, j], -1)"));
  EXPECT_TRUE(stage("compute C[j: m] = j > 0 and V[j - 1] < V[j]"));
  EXPECT_TRUE(stage("compute C[j: n + m] = select(j < n, A[j, 0], V[j - n])", {},
                    {{"n", 0}, {"m", 3}, {"l", 1}}));
  EXPECT_TRUE(
      round_trips("placeholder T: int8[3]\nplaceholder I: int64[4]\n"
                  "compute C[k: 4] = select(I[k] >= 0 and I[k] < 3, T[I[k]], 0)\noutput C",
                  {.inputs = {std::nullopt, make_array(Int64, {4}, "-7 2 3 1000")}}));
}

TEST_F(SaveStages, Contractions) {
  EXPECT_TRUE(stage("compute C[i: n, j: l] = sum(A[i, k] * B[k, j], axis=k: 0..m)", {"MatMul"}));
  EXPECT_TRUE(
      stage("compute C[j: l, i: n] = sum(B[k, j] * V[k] * 2 * A[i, k], axis=k: 0..m)", {"MatMul"}));
  EXPECT_TRUE(stage("compute C[i: n] = sum(A[i, k] * V[k], axis=k: 0..m)", {"Einsum"}));
  EXPECT_TRUE(stage("compute C[i: n] = sum(A[i, k] * A[i, k], axis=k: 1..m)", {"ReduceSum"}));
  EXPECT_TRUE(stage("compute C[i: n] = sum(A[i, k] * B[k, r] * A[0, r], axis=(k: 0..m, r: 0..l))"));
  EXPECT_TRUE(stage(
      "compute C[i: n - 1, j: m - 2] = sum(A[i + y, j + x] * B[y, x], axis=(y: 0..2, x: 0..3))",
      {"Einsum"}));
  EXPECT_TRUE(
      stage("compute C[i: n, j: l] = sum(float16(A[i, k]) * float16(B[k, j]), axis=k: 0..m)",
            {"MatMul"}));
  EXPECT_TRUE(stage("compute C[i: l, j: l] = sum(int8(I[i] * k) * int8(I[j] + k), axis=k: 0..m)"));
  for (const char* empty : {"n", "m"}) {
    Sizes given = sizes;
    given[empty] = 0;
    EXPECT_TRUE(stage("compute C[i: n, j: l] = sum(A[i, k] * B[k, j], axis=k: 0..m)", {}, given));
    EXPECT_TRUE(stage("compute C[i: n] = sum(A[i, k] * V[k], axis=k: 0..m)", {}, given));
  }
}

TEST_F(SaveStages, Reductions) {
  for (const std::string reducer : {"sum", "prod", "min", "max", "argmin", "argmax"}) {
    for (const char* rest : {"A[i, k], axis=k: 0..m", "A[i, k], axis=k: 2..m, where=V[k] > 0",
                             "V[k], axis=k: i..m - 1", "int8(A[i, k] * 99), axis=k: 1..1",
                             "A[i, k], axis=k: 3..1", "A[i, 0], axis=k: 0..3"}) {
      EXPECT_TRUE(stage(fmt::format("compute C[i: n] = {}({})", reducer, rest)));
    }
    EXPECT_TRUE(round_trips(
        fmt::format(
            "placeholder X: float32[4, 3]\ncompute C[i: 4] = {}(X[i, k], axis=k: 0..3)\noutput C",
            reducer),
        {.inputs = {make_array(Float32, {4, 3}, "1 nan 2  nan 3 nan  -inf -inf -inf  2 2 inf")}}));
  }
  EXPECT_TRUE(
      stage("compute C[i: n] = any(A[i, k] > 0.7, axis=k: 0..m) != all(V[k] < 0.5, axis=k: 0..i)"));
  EXPECT_TRUE(stage(
      "reduce_axis k: 0..m\ncompute C[i: n] = sum(exp(A[i, k] - max(A[i, k], axis=k)), axis=k)"));
  EXPECT_TRUE(stage("compute C[] = sum(A[i, j], axis=(i: 0..n, j: i..m))"));
  EXPECT_TRUE(stage("compute C[r: l - 1] = sum(V[k], axis=k: I[r]..I[r + 1])"));
}

TEST_F(SaveStages, ScansAndScatters) {
  EXPECT_TRUE(stage("scan C[i: n, j: m] = sum(A[i, j] * V[j], axis=i)", {"CumSum"}));
  EXPECT_TRUE(stage("scan C[i: n, j: m] = max(A[i, j], axis=j)"));
  for (const char* reducer : {"sum", "prod", "min", "max"}) {
    EXPECT_TRUE(stage(fmt::format("scatter C[I[e], j] = {}(B[j, e], axis=(e: 0..l, j: 0..m), "
                                  "where=V[j] < 0.5, initial=A)",
                                  reducer),
                      {"ScatterElements"}));
  }
  EXPECT_TRUE(round_trips(
      "placeholder X: float32[4]\nplaceholder I: int64[4]\nplaceholder S: float32[3]\n"
      "scatter C[I[e]] = max(X[e], axis=e: 0..4, initial=S)\noutput C",
      {.inputs = {make_array(Float32, {4}, "nan 1 2 3"), make_array(Int64, {4}, "0 0 1 1"),
                  make_array(Float32, {3}, "0 nan 5")}}));
}

TEST_F(SaveStages, RepeatedIndicesAllCount) {
  EXPECT_TRUE(round_trips(
      "var segments\nplaceholder X: float32[n]\nplaceholder I: int64[n]\n"
      "let C = unsorted_segment_sum(X, I, segments)\noutput C",
      {.sizes = {{"n", 5}, {"segments", 2}},
       .inputs = {make_array(Float32, {5}, "1 2 4 8 16"), make_array(Int64, {5}, "1 1 -1 0 1")}}));
  EXPECT_TRUE(round_trips(
      "placeholder B: int32[2]\nplaceholder I: int64[200000, 1]\nplaceholder U: int32[200000]\n"
      "let C = scatter_nd(B, I, U, \"sum\")\noutput C"));
}

TEST_F(SaveStages, IntegersKeepTheirEdges) {
  for (const char* expression :
       {"$x // $y", "$x % $y", "$x // 3 + $y % 5", "$x * $y - $x", "-$x + abs($y)", "$x >> $y",
        "$x << $y", "~$x & $y ^ ($x | 3)", "minimum($x, $y) <= 1"}) {
    EXPECT_TRUE(of_pairs(Int32, "-2147483648 -7 -1 0 1 2 31 2147483647", expression));
    EXPECT_TRUE(of_pairs(Int8, "-128 -7 -1 0 2 127", expression));
    EXPECT_TRUE(of_pairs(UInt32, "0 1 7 4294967295", expression));
  }
}

TEST_F(SaveStages, FloatsKeepTheirEdges) {
  constexpr const char* edges = "-inf -3e9 -2.5 -1 -1e-12 0 1e-7 0.5 1 3.5 300 3e9 inf nan";
  for (const char* expression :
       {"int32($x) + int32(uint8($y))", "uint32($x) + uint32(bool($y))", "int64($x)",
        "trunc($x) + round($y)", "expm1($x)", "log1p($x)", "log2($x) + log10($y)",
        "exp2(minimum($x, 9)) * rsqrt($y)", "atan2($x, $y)", "maximum($x, $y)",
        "sign($x) + float32(isnan($y) or isinf($y))", "float32(bfloat16($x) * bfloat16($y))",
        "$x != $y"}) {
    EXPECT_TRUE(of_pairs(Float32, edges, expression, Tolerance{1e-5, 0}));
  }
}

TEST_F(SaveStages, SizesComeFromTheInputs) {
  const std::string text =
      "placeholder X: float32[2 * t + 3, n * t]\nplaceholder Y: float32[n]\n"
      "compute C[i: t, j: n + 1] = X[2 * i + 1, 0] + float32(j * n)\noutput C";
  EXPECT_TRUE(round_trips(text, {sizes}));
  const Program loaded = parse_onnx(serialize_onnx(parse_program(text), {{"t", 2}}));
  EXPECT_EQ(to_string(loaded.inputs[0].shape()[0]), "7");
  EXPECT_EQ(to_string(loaded.inputs[1].shape()[0]), "n");
}

TEST_F(SaveStages, Gradients) {
  EXPECT_TRUE(stage("let Y = softmax(tanh(matmul(A, B)))\nlet C = gradient(log(Y), wrt=A)"));
  EXPECT_TRUE(
      stage("let Y = gather(layer_norm(A, V), I)\nlet C = gradient(multiply(Y, Y), wrt=A)"));
}

TEST_F(SaveStages, AwkwardNamesSurvive) {
  const Expr batch = var("batch size");
  const Tensor x = placeholder({batch}, Float32, "input.1");
  const Tensor unused = placeholder({2}, Int32, "0");
  const Tensor weights = constant(make_array(Float32, {2}, "3 4"), "input.1");
  const Tensor y = compute({batch}, [&](const Expr& i) { return x(i) * weights(1); }, "/a/b:0");
  const Program program{{unused, x}, {y, x, constant(make_array(Int32, {}, "5"), "five")}};
  EXPECT_TRUE(round_trips(program, {{{"batch size", 3}}}));
  EXPECT_EQ(to_string(parse_onnx(serialize_onnx(program)).outputs[0].shape()[0]), "batch size");
}

TEST_F(SaveStages, NamesThatRepeatGetASuffix) {
  const Tensor a = placeholder({2});
  const Tensor b = placeholder({2});
  const Tensor c = apply_operator("add", {a, b})[0];
  const ModelFolder folder;
  save_onnx(folder.model(), {{a, b}, {c, c}});
  folder.check();
  const Program loaded = load_onnx(folder.model());
  EXPECT_EQ(loaded.inputs[1].name(), "input_2");
  EXPECT_EQ(loaded.outputs[1].name(), "add_2");
}

TEST_F(SaveStages, LargeWeightsGoBesideTheModel) {
  const Array first = make_array(Float32, {300}, "1.5");
  const Array second = make_array(Float32, {300}, "2");
  const std::string bytes =
      serialize_onnx({{}, apply_operator("add", {constant(first), constant(second)})});
  const ModelFolder folder;
  onnx_io::write_model(folder.model(), onnx_io::decode_model(bytes), 1000);
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"model.onnx", "model.onnx.data"}));
  EXPECT_LT(read_file(folder.model()).size(), 1000);
  folder.check();
  const Array sum = make_array(Float32, {300}, "3.5");
  EXPECT_TRUE(arrays_agree(folder.run({})[0], sum));
  EXPECT_TRUE(arrays_agree(interpret({}, load_onnx(folder.model()).outputs, {})[0], sum));
}

TEST(SaveErrors, NameTheStageAndLeaveNoFile) {
  const TemporaryFolder folder;
  const auto refused = [&](const std::string& text, const std::vector<std::string>& words,
                           const Sizes& given = {}) {
    const Program program =
        parse_program("placeholder X: float32[n]\n" + text + "\noutput C", "p.te");
    return refuses([&] { save_onnx(folder / "model.onnx", program, given); }, words);
  };
  const std::string own = "reducer mine(a, b) = a + b + a * b identity 0\n";
  EXPECT_TRUE(refused(own + "compute Inner[] = mine(X[k], axis=k: 0..n)\nlet C = exp(Inner)",
                      {"p.te:3", "stage Inner", "reducer, mine"}));
  EXPECT_TRUE(refused(own + "scan C[i: n] = mine(X[i], axis=i)", {"stage C", "mine"}));
  EXPECT_TRUE(refused("compute C[i: n] = real(complex(X[i], 1) * X[i])", {"stage C", "complex"}));
  EXPECT_TRUE(refused("var m\ncompute C[i: m] = X[0]", {"size m", "--size m=N"}));
  EXPECT_TRUE(refused("compute C[] = sum(k, axis=k: 0..int64(X[0]))", {"stage C", "axis k"}));
  EXPECT_TRUE(refused("let C = exp(X)", {"no size called nn", "did you mean n?"}, {{"nn", 1}}));
  EXPECT_TRUE(refused("let C = reshape(X, [2, -1])", {"3 elements"}, {{"n", 3}}));
  EXPECT_TRUE(refused("compute C[i: n - 4] = X[i]", {"negative extent -1"}, {{"n", 3}}));

  const Tensor x = placeholder({2});
  const std::vector<Tensor> host =
      extern_stage({x}, {placeholder({2}, Float32, "H")}, [](auto, auto) {});
  EXPECT_TRUE(refuses([&] { save_onnx(folder / "model.onnx", {{x}, host}); }, {"stage H", "host"}));
  EXPECT_TRUE(folder.names().empty());
}

TEST(HostOperators, MayHaveADomainAndSeveralResults) {
  const auto halves = [](const Call& call) {
    const Expr cut = call.size("at");
    return apply_operator("split", call.inputs(),
                          {{"sizes", {cut, call.input(0).shape()[0] - cut}}});
  };
  register_operator({"test_cut", "", {"x"}, {{"at", Operator::Parameter::Kind::Size}}, halves});
  register_onnx_saver({"test_cut", [](const Call& call, OnnxGraph& graph) {
                         graph.require_opset("com.example", 4);
                         return graph.add(
                             "com.example.Cut",
                             {graph.value(call.input(0)), graph.sizes({call.size("at")})},
                             {{"weights", {0.5, 2.0}}}, 2);
                       }});
  const Program program =
      parse_program("placeholder X: float32[n]\nlet (A, B) = test_cut(X, n // 2)\noutput B, A");
  const std::string bytes = serialize_onnx(program);
  EXPECT_TRUE(refuses([&] { parse_onnx(bytes); }, {"com.example.Cut (opset 4)"}));

  register_onnx_loader({"com.example.Cut", 4, [](const OnnxNode& node) {
                          EXPECT_EQ(node.numbers("weights"), (std::vector{0.5, 2.0}));
                          return apply_operator("test_cut", {node.input(0)},
                                                {{"at", node.sizes(1).at(0)}});
                        }});
  const Program loaded = parse_onnx(bytes);
  EXPECT_EQ(to_string(loaded.outputs[1].shape()[0]), "n // 2");
  EXPECT_TRUE(
      arrays_agree(interpret(loaded.inputs, loaded.outputs, {make_array(Float32, {3}, "1 2 3")})[0],
                   make_array(Float32, {2}, "2 3")));
}

}  // namespace
}  // namespace texc::test
