// Programs as `.te` text.

#include <fmt/core.h>

#include "ir/stage.h"
#include "measure/sizes.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/networks.h"
#include "support/printed.h"
#include "texc/texc.h"
#include "texc/text.h"

namespace texc::test {
namespace {

using Tuple = std::vector<Expr>;

Sizes small_sizes(const Program& program) {
  Sizes sizes;
  for (const std::string& name : measure::size_names(program.inputs, program.outputs))
    sizes[name] = 4;
  return sizes;
}

TEST(Printer, KeepsTheExamplesAndWorkloads) {
  for (const std::string folder : {"examples", "bench/workloads", "tests/tools/golden"}) {
    for (const std::string& file : programs_in(folder)) {
      const Program program = load_program(source_path(fmt::format("{}/{}", folder, file)));
      EXPECT_TRUE(prints_faithfully(program, small_sizes(program))) << file;
    }
  }
}

TEST(Printer, KeepsModels) {
  for (const char* name : {"attention", "conv3x3_relu", "dense_gelu", "embedding_bag", "layer_norm",
                           "max_pool", "scatter_add", "softmax_gradient"}) {
    const Program source = load_program(source_path(fmt::format("bench/workloads/{}.te", name)));
    const Program model = parse_onnx(serialize_onnx(source, small_sizes(source)));
    EXPECT_TRUE(prints_faithfully(model)) << name;
  }
}

TEST(Printer, WritesEachKindOfStatement) {
  const std::string text = R"(var n, m
require 2 <= m, "m is {}", m
placeholder X: float16[n, m]
placeholder ids: int32[n]
reducer last(a, b) = b identity 0.0
scan S[i: n, j: m] = last(float32(X[i, j]), axis=j)
compute Z[j: m] = 0.0
scatter T[int64(ids[e]) % m] = max(S[e, 0], axis=e: 0..n, initial=Z, where=0 <= ids[e])
constant table: float64[3] = [0.1, -inf, 2.0]
compute (P, Q)[j: m] = (argmax(S[k, j], axis=k: 1..n), float64(T[j]) * table[j % 3])
output P, Q

schedule {
  specialize 8 < n {
    parallel P.j
  }
}
)";
  EXPECT_EQ(to_string(parse_program(text)), text);
}

TEST(Printer, NamesSharedParts) {
  const Expr n = var("n");
  const Tensor x = placeholder({n}, Float32, "v1");
  const Axis k = reduce_axis(0, n);
  const Expr mean = sum(x(k), k) / n;
  const Expr centred = exp(x(k) * x(k) - 1) - mean;
  const Tensor y = compute({}, [&] { return sum(centred * centred, k, centred > 0) + mean; }, "y");
  EXPECT_EQ(to_string(Program{{x}, {y}}), R"(var n
placeholder v1: float32[n]
compute y[] = let(
  v2 = sum(v1[k], axis=k: 0..n) / float32(n),
  sum(v3 * v3, axis=k: 0..n, where=0.0 < v3, let=(
    v3 = exp(v1[k] * v1[k] - 1.0) - v2)) + v2)
output y
)");
  EXPECT_TRUE(prints_faithfully({{x}, {y}}, {{"n", 9}}));
}

TEST(Printer, GrowsWithTheNodesAndNestsWithinTheLimit) {
  const Tensor x = placeholder({5}, UInt32, "X");
  const Axis i = axis(5, "i");
  Expr doubling = x(i);
  Expr nested = x(i);
  Expr extent = var("n");
  for (int step = 0; step < 300; ++step) {
    doubling = doubling * doubling + step;
    nested = step - (nested >> x(i));
  }
  for (int step = 0; step < 12; ++step) extent = minimum(extent, floordiv(extent + 9, 2));
  const Tensor w = placeholder({extent}, Float32, "W");
  const Program program{{x, w}, {compute({i}, doubling, "D"), compute({i}, nested, "N")}};
  EXPECT_LT(to_string(program).size(), 20000);
  EXPECT_TRUE(prints_faithfully(program, {{"n", 3}}));
}

TEST(Printer, KeepsEachBitOfAConstant) {
  for (int type = 0; type <= static_cast<int>(Complex128); ++type) {
    const auto dtype = static_cast<DType>(type);
    const Array data(dtype, {50});
    auto* bytes = static_cast<std::uint8_t*>(data.data());
    for (std::size_t b = 0; b < 50 * size_of(dtype); ++b) {
      bytes[b] = dtype == Bool ? b % 2 : b * b * 37 + b;
    }
    EXPECT_TRUE(prints_faithfully({{}, {constant(data, "C")}})) << to_string(dtype);
  }
  const Tuple numbers{constant(7.038531e-26F, Float32),
                      constant(-0.0, Float32),
                      constant(5e-324, Float64),
                      min_value(Int64),
                      max_value(UInt64),
                      min_value(BFloat16),
                      constant(0.1, Float16),
                      constant(1, Int8) - constant(-128, Int8),
                      constant(0.1, Float32) + constant(0.7, Float32),
                      -constant(1, UInt8),
                      constant(0.1, Complex128),
                      sqrt(constant(2, Float64))};
  for (const Expr& number : numbers) {
    const Program program{{}, {compute(std::vector<Axis>{}, number, "Y")}};
    const Program copy = parse_program(to_string(program));
    EXPECT_TRUE(copy.outputs[0].stage()->values[0].same_as(number)) << to_string(program);
  }
}

TEST(Printer, MakesInputsOfLargeConstants) {
  Weights weights;
  const Tensor image = placeholder({1, 8, 6, 6}, Float32, "image");
  const Tensor words = placeholder({1, 5, 32}, Float32, "words");
  const Program program{
      {image, words},
      {op("relu", {weights.batch_norm(weights.conv(image, 16, 3))}), weights.encoder(words, 2)}};
  EXPECT_TRUE(mentions(to_string(program),
                       {"too large to list", ": float32[16, 8, 3, 3]\n", "\nconstant "}));
  EXPECT_TRUE(prints_faithfully(program));
}

TEST(Printer, KeepsNamesThatClash) {
  const Expr n = var("n");
  const Expr m = var("m");
  const Expr batch = var("batch size");
  const Tensor x = placeholder({batch, n, m}, Float32, "input.1");
  const Tensor y = placeholder({n}, Float32, "input/1");
  const Axis row = axis(batch, "n");
  const Axis inner = reduce_axis(0, n, "n");
  const Axis last = reduce_axis(0, m, "n");
  const Tensor peak = compute({row}, max(x(row, inner, last) * y(inner), {inner, last}), "m");
  const Tensor hiding = compute({row}, maximum(peak(row), min_value(Float32)) + n, "inf");
  // Of one element, as `true` is then spelled as a comparison, whose price could change a tile.
  const Tensor flag = compute(std::vector<Axis>(), select(hiding(0) > 0, true, n == m), "true");
  const Program program{{x, y}, {flag, y, flag, hiding}};
  EXPECT_TRUE(prints_faithfully(program, {{"n", 3}, {"m", 4}, {"batch size", 5}}));

  const Schedule schedule = Schedule().specialize(batch * m > 8, Schedule().parallel("m.n"));
  const Program copy = parse_program(to_string(Program{program.inputs, program.outputs, schedule}));
  EXPECT_TRUE(
      mentions(lower(copy.inputs, copy.outputs, {.schedule = copy.schedule}), {"parallel"}));
}

TEST(Printer, KeepsReducersOfOneName) {
  const auto zero = [](DType) { return Expr(0); };
  const Reducer adds =
      comm_reducer([](const Expr& a, const Expr& b) { return a + b; }, zero, {"max"});
  const Reducer mixes = comm_reducer(
      [](const Expr& a, const Expr& b) {
        const Expr shared = tanh(a * 0.25 + b * 0.75) + 1;
        return shared * shared;
      },
      zero, {"max"});
  const Reducer pairs = comm_reducer(
      [](const Tuple& a, const Tuple& b) { return Tuple{a[0] + b[0], maximum(a[1], b[1])}; },
      [](const std::vector<DType>& types) { return Tuple{0, min_value(types[1])}; });
  const Tensor x = placeholder({4, 9}, Float32, "X");
  const Axis k = reduce_axis(0, 9);
  const Tensor y = compute({4}, [&](const Expr& i) {
    const Tuple both = pairs(Tuple{k, x(i, k)}, k);
    return adds(x(i, k), k) + mixes(x(i, k), k) + max(x(i, k), k) + both[0] * both[1] +
           sum(x(i, 0), std::vector<Axis>());
  });
  EXPECT_TRUE(prints_faithfully({{x}, {y}}));
}

TEST(Printer, KeepsWhatOperatorsRequire) {
  const Tensor a = placeholder({2, var("p")}, Float32, "A");
  const Tensor b = placeholder({var("q"), 2}, Float32, "B");
  const Program copy = parse_program(to_string(Program{{a, b}, {op("matmul", {a, b})}}));
  const Array narrow = make_array(Float32, {2, 2}, "1");
  const Array tall = make_array(Float32, {3, 2}, "1");
  EXPECT_TRUE(
      refuses([&] { interpret(copy.inputs, copy.outputs, {narrow, tall}); }, {"matmul", "2", "3"}));
}

TEST(Printer, RefusesAnExternStage) {
  const Tensor x = placeholder({2});
  const auto y = extern_stage({x}, {placeholder({2}, Float32, "Y")}, [](List<View>, List<View>) {});
  EXPECT_TRUE(
      refuses([&] { to_string(Program{{x}, y}); }, {"the extern stage Y cannot be written"}));
}

}  // namespace
}  // namespace texc::test
