#include <fmt/core.h>

#include <cmath>

#include "cuda/programs.h"
#include "measure/random_inputs.h"
#include "support/errors.h"
#include "support/simulator.h"

namespace texc::test {
namespace {

const BuildOptions repeatably{.target = Device::Cuda, .repeatable = true};

std::string scatter_of(std::string_view dtype, std::string_view reducer) {
  return fmt::format(R"(reducer latest(a, b) = b identity 0
reducer either(a, b) = minimum(a, b) + maximum(a, b) identity 0 commutative
placeholder base: {0}[m, 3]
placeholder ids: int32[n]
placeholder X: {0}[n, 3]
scatter S[ids[e] % m, j] = {1}(X[e, j], axis=(e: 0..n, j: 0..3), initial=base)
output S
)",
                     dtype, reducer);
}

using CudaScatter = CudaTest;

TEST_F(CudaScatter, TakesAnyTypeAndReducer) {
  for (const auto& [dtype, reducer] : {std::pair("float32", "sum"),
                                       {"float32", "max"},
                                       {"float64", "sum"},
                                       {"float64", "prod"},
                                       {"float16", "sum"},
                                       {"int64", "sum"},
                                       {"int64", "min"},
                                       {"uint32", "max"},
                                       {"int32", "either"},
                                       {"int32", "latest"},
                                       {"int16", "sum"},
                                       {"int8", "max"},
                                       {"bool", "any"},
                                       {"complex64", "sum"}}) {
    EXPECT_TRUE(
        matches_interpreter(scatter_of(dtype, reducer), {{"n", 70}, {"m", 9}}, {.options = on_gpu}))
        << dtype << " " << reducer;
  }
}

TEST_F(CudaScatter, KeepsTheOrderOfManyUpdates) {
  const std::string text = R"(reducer latest(a, b) = select(b != 0, b, a) identity 0
placeholder base: int32[m, 2]
placeholder ids: int32[n, 2]
scatter S[ids[e, j] % m, j] = latest(int32(e + 1), axis=(e: 0..n, j: 0..2), where=ids[e, j] % 7 != 0,
                                     initial=base)
output S)";
  for (const auto& [n, m] : {std::pair(0, 3), {256, 1}, {257, 700}, {2500, 40}})
    EXPECT_TRUE(matches_both_ways(text, {{"n", n}, {"m", m}}));
}

TEST_F(CudaScatter, KeepsDenormals) {
  const Program program = parse_program(scatter_of("float32", "sum"));
  const Array result =
      run_from_host(build(program.inputs, program.outputs, on_gpu),
                    {make_array(Float32, {1, 3}, "1e-40 1e-40 0"), make_array(Int32, {2}, "0"),
                     make_array(Float32, {2, 3}, "1e-40 0 1 1e-40 0 1e-40")})
          .front();
  EXPECT_TRUE(
      arrays_agree(result, make_array(Float32, {1, 3}, "3e-40 1e-40 1"), {.relative = 1e-4}));
}

TEST_F(CudaScatter, KeepsTheSignOfZero) {
  const Program program = parse_program(scatter_of("float32", "sum"));
  for (const BuildOptions& options : {on_gpu, repeatably}) {
    const Array result =
        run_from_host(build(program.inputs, program.outputs, options),
                      {make_array(Float32, {2, 3}, "-0"), make_array(Int32, {1}, "0"),
                       make_array(Float32, {1, 3}, "0 -0 0")})
            .front();
    std::vector<bool> signs;
    for (const float x : result.values<float>()) signs.push_back(std::signbit(x));
    EXPECT_EQ(signs, (std::vector{false, true, false, true, true, true}));
  }
}

TEST_F(CudaScatter, ReportsABadIndexEvenIntoNothing) {
  const Program program = parse_program(workload("scatter_add"));
  for (const BuildOptions& options : {on_gpu, repeatably}) {
    const Kernel kernel = build(program.inputs, program.outputs, options);
    for (const std::int64_t rows : {4, 0}) {
      const auto call = [&] {
        run_from_host(kernel, {make_array(Float32, {rows, 1}, "0"), make_array(Int64, {1, 1}, "77"),
                               make_array(Float32, {1, 1}, "1")});
      };
      EXPECT_TRUE(refuses(call, {"index 77", fmt::format("extent {}", rows)}));
    }
  }
}

TEST_F(CudaScatter, SortsOnlyWhatItsKeysCanNumber) {
  const Program program = parse_program(scatter_of("int32", "latest"));
  const auto sorts = [&](std::int64_t side) {
    const BuildOptions options{.sizes = {{"n", side}, {"m", side}}, .target = Device::Cuda};
    return mentions(lower(program.inputs, program.outputs, options, Form::Schedule), {"sort S"});
  };
  EXPECT_TRUE(sorts(1 << 27));
  EXPECT_FALSE(sorts(1 << 28));
}

using CudaRepeatable = SimulatorTest;

TEST_F(CudaRepeatable, GivesTheSameBitsInAnyOrderOfBlocks) {
  const Program program = parse_program(workload("segment_sum"));
  const Sizes sizes{{"n", 1200}, {"d", 4}, {"segments", 5}};
  const std::vector<Array> inputs = measure::random_inputs(program, sizes, 1);
  const auto agrees_both_ways = [&](const BuildOptions& options) {
    const Kernel kernel = build(program.inputs, program.outputs, options);
    const auto run = [&](const char* order) {
      set("TEXC_SIM_ORDER", order);
      return run_from_host(kernel, {inputs[0], inputs[1]}, sizes).front();
    };
    const Array forward = run("forward");
    return arrays_agree(run("reversed"), forward);
  };
  EXPECT_FALSE(agrees_both_ways(on_gpu));
  EXPECT_TRUE(agrees_both_ways(repeatably));
}

}  // namespace
}  // namespace texc::test
