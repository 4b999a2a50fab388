// What CUDA C must get right that C would not: names, literals and the language's arithmetic.

#include <fmt/core.h>

#include "cuda/programs.h"
#include "support/cuda.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

using CudaSource = CudaTest;

/// Whether the GPU and the interpreter give exactly the same for these inputs.
::testing::AssertionResult agrees_on(const std::string& text, List<View> inputs) {
  const Program program = parse_program(text);
  const std::vector<Array> expected = interpret(program.inputs, program.outputs, inputs);
  const std::vector<Array> actual =
      run_from_host(build(program.inputs, program.outputs, on_gpu), inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ::testing::AssertionResult result = arrays_agree(actual[i], expected[i]);
    if (!result) return result << " in " << program.outputs[i].name() << " of\n" << text;
  }
  return ::testing::AssertionSuccess();
}

/// A program with an output for each expression of `a` and `b`, over all pairs of X's elements.
std::string over_pairs(std::string_view dtype, const std::vector<std::string>& expressions) {
  std::string values;
  std::string names;
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    values += fmt::format("compute Y{}[i: n, j: n] = {}\n", i,
                          fmt::format(fmt::runtime(expressions[i]), "X[i]", "X[j]"));
    names += fmt::format("{}Y{}", i > 0 ? ", " : "", i);
  }
  return fmt::format("placeholder X: {}[n]\n{}output {}\n", dtype, values, names);
}

TEST_F(CudaSource, TakesAnyName) {
  const Expr size = var("threadIdx");
  std::vector<Tensor> inputs;
  for (const char* name : {"int", "NULL", "expf", "__global__", "texc", "fault", "a.b", "a_b",
                           "7 up", "cudaStreamDefault", "thread_x", "t", "é\"\n"})
    inputs.push_back(placeholder({size}, Float32, name));
  const Axis loop = axis(size, "for");
  Expr value = 0;
  for (const Tensor& input : inputs) value = value + exp(input(loop));
  const Program program{inputs, {compute({loop}, value, "sort_runs")}};
  EXPECT_TRUE(
      matches_interpreter(program, {{"threadIdx", 9}}, {.dynamic = true, .options = on_gpu}));
}

TEST_F(CudaSource, HasExactLiterals) {
  EXPECT_TRUE(agrees_on(
      over_pairs("float32", {"{0} * 0.1", "{0} * 1e-45", "{0} * 3.4028235e38", "{0} * 16777216",
                             "1 / ({0} * -0.0)", "{0} - -inf", "{0} + nan", "float64({0}) * 0.1",
                             "float64({0}) * 5e-324", "float16({0}) * 0.1", "bfloat16({0}) + 0.1"}),
      {make_array(Float32, {2}, "1 -1")}));
  EXPECT_TRUE(
      agrees_on(over_pairs("int64", {"{0} + -9223372036854775808", "{0} * 3000000000",
                                     "int32({0}) + -2147483648", "uint32({0}) + 4294967295",
                                     "uint64({0}) + 18446744073709551615", "int8({0}) - -128"}),
                {make_array(Int64, {2}, "1 -1")}));
}

TEST_F(CudaSource, WrapsAndDividesAsTheLanguageDoes) {
  const std::vector<std::string> arithmetic{
      "{0} + {1}", "{0} - {1}",     "{0} * {1}",         "{0} // {1}",   "{0} % {1}", "{0} // 4",
      "abs({0})",  "{0} + 1 > {0}", "minimum({0}, {1})", "float32({0})", "int8({0})", "bool({0})"};
  for (const auto& [dtype, numbers] :
       {std::pair(Int8, "0 1 -1 7 -128 127"),
        {UInt16, "0 1 2 7 65535 32768"},
        {Int32, "0 1 -1 7 -2147483648 2147483647"},
        {Int64, "0 1 -1 -7 -9223372036854775808 9223372036854775807"},
        {UInt64, "0 1 2 7 18446744073709551615 9223372036854775808"}})
    EXPECT_TRUE(
        agrees_on(over_pairs(to_string(dtype), arithmetic), {make_array(dtype, {6}, numbers)}));
}

TEST_F(CudaSource, KeepsNanAndSaturates) {
  for (const DType dtype : {Float16, BFloat16, Float32, Float64}) {
    EXPECT_TRUE(agrees_on(
        over_pairs(to_string(dtype),
                   {"minimum({0}, {1})", "maximum({0}, {1})", "{0} / {1}", "{0} != {1}",
                    "round({0})", "int8({0})", "uint8({0})", "int32({0})", "uint32({0})",
                    "int64({0})", "uint64({0})", "bool({0})", "float16({0})", "bfloat16({0})"}),
        {make_array(dtype, {10}, "0 2.5 -0.75 -300 nan inf -inf 2147483648 9.3e18 1e-40")}));
  }
}

TEST_F(CudaSource, HasEveryMathsFunction) {
  std::vector<std::string> calls{"pow(abs({0}), {1})", "atan2({0}, {1})", "fmod({0}, {1})"};
  for (const char* function : {"floor", "ceil", "trunc", "sqrt",  "rsqrt", "exp", "exp2",   "expm1",
                               "log",   "log2", "log10", "log1p", "sin",   "cos", "tan",    "asin",
                               "acos",  "atan", "sinh",  "cosh",  "tanh",  "erf", "sigmoid"})
    calls.push_back(std::string(function) + "({0})");
  for (const char* dtype : {"float32", "float64"})
    EXPECT_TRUE(matches_interpreter(over_pairs(dtype, calls), {{"n", 8}}, {.options = on_gpu}));
}

TEST_F(CudaSource, HasOneFunctionForLaunchesThatDifferOnlyInTheirTensors) {
  const std::string text = R"(placeholder X: float32[n, n]
placeholder V: float32[n, n]
placeholder W: float32[n, n]
reduce_axis k: 0..n
compute A[i: n, j: n] = sum(X[i, k] * V[k, j], axis=k) / 8
compute B[i: n, j: n] = sum(A[i, k] * W[k, j], axis=k) / 8
compute C[i: n, j: n] = sum(B[i, k] * V[k, j], axis=k) / 8
compute D[i: n, j: n] = sum(C[i, k] * X[k, j], axis=k) / 8
compute E[i: n, j: n] = sum(D[i, k] * W[k, j], axis=k) / 4
compute F[i: n, j: n] = sum(E[i, k] * E[k, j], axis=k) / 8
compute Y[i: n, j: n] = sum(F[i, k] * V[k, j], axis=k) / 8
output Y
)";
  const Program program = parse_program(text);
  const std::string source = lower(program.inputs, program.outputs, on_gpu, Form::Cuda);
  for (const char* name : {"A", "B", "E", "F", "Y"})
    EXPECT_NE(source.find(fmt::format(" compute_{}(", name)), std::string::npos) << name;
  for (const char* name : {"C", "D"})
    EXPECT_EQ(source.find(fmt::format(" compute_{}(", name)), std::string::npos) << name;
  EXPECT_TRUE(matches_both_ways(text, {{"n", 9}}));
  const char* directives = "bind B.i blockIdx.x;bind C.i threadIdx.x;bind D.i threadIdx.y";
  EXPECT_TRUE(matches_interpreter(scheduled(text, directives), {{"n", 9}}, {.options = on_gpu}));
}

TEST_F(CudaSource, EvaluatesOnlyWhatAGuardChooses) {
  EXPECT_TRUE(
      agrees_on(R"(placeholder T: float32[n]
placeholder ids: int32[m]
compute Y[i: m] = select(ids[i] >= 0 and ids[i] < n and T[ids[i]] > 1, T[ids[i]] * T[ids[i]], -1)
output Y)",
                {make_array(Float32, {2}, "1 3"), make_array(Int32, {4}, "1 -5 0 99999999")}));
}

}  // namespace
}  // namespace texc::test
