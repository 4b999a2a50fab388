// Products on tensor cores, as the automatic schedule runs them.

#include <fmt/core.h>

#include "cuda/traffic.h"
#include "support/errors.h"

namespace texc::test {
namespace {

using CudaTensorCores = CudaTraffic;

const Sizes large{{"n", 4096}, {"l", 4096}, {"m", 4096}};
const Sizes odd{{"n", 37}, {"l", 83}, {"m", 71}};
const Sizes in_vectors{{"n", 144}, {"l", 176}, {"m", 48}};

/// `layouts` has an "n" or a "t" for each factor, which says whether it is transposed.
std::string product(const std::string& left, const std::string& right, const std::string& layouts) {
  return fmt::format(
      "placeholder A: {0}[{2}]\nplaceholder B: {1}[{3}]\n"
      "compute C[i: n, j: m] = sum({6}(A[{4}]) * {6}(B[{5}]), axis=k: 0..l)\noutput C\n",
      left, right, layouts[0] == 't' ? "l, n" : "n, l", layouts[1] == 't' ? "m, l" : "l, m",
      layouts[0] == 't' ? "k, i" : "i, k", layouts[1] == 't' ? "j, k" : "k, j",
      left.ends_with("int8") ? "int32" : "float32");
}

::testing::AssertionResult runs_there(const std::string& text, const Sizes& full,
                                      const Sizes& sizes,
                                      const Trial& trial = {.options = on_gpu}) {
  const std::string schedule = schedule_at(text, full, trial.options);
  if (auto found = mentions(schedule, {"tensorize"}); !found) return found;
  return matches_interpreter(text + schedule, sizes, trial) << "\n" << text << schedule;
}

TEST_F(CudaTensorCores, TakeEachTypeInEachLayout) {
  for (const auto& [left, right, layouts] :
       std::vector<std::array<std::string, 3>>{{"float16", "float16", "nn"},
                                               {"float16", "float16", "tt"},
                                               {"bfloat16", "bfloat16", "nt"},
                                               {"bfloat16", "bfloat16", "tn"},
                                               {"int8", "int8", "nn"},
                                               {"uint8", "int8", "nt"},
                                               {"int8", "uint8", "tn"},
                                               {"uint8", "uint8", "tt"}}) {
    const std::string text = product(left, right, layouts);
    EXPECT_TRUE(runs_there(text, large, in_vectors));
    EXPECT_TRUE(runs_there(text, odd, odd));
  }
}

TEST_F(CudaTensorCores, TakeRowsThatTurnOutMisalignedOrEmpty) {
  const std::string text = product("float16", "float16", "nn");
  for (const Sizes& sizes : {odd, Sizes{{"n", 1}, {"l", 0}, {"m", 2}}})
    EXPECT_TRUE(runs_there(text, {}, sizes, {.dynamic = true, .options = on_gpu}));
  EXPECT_TRUE(runs_there(text, large, {{"n", 1}, {"l", 1}, {"m", 1}}));
}

TEST_F(CudaTensorCores, RunOnEachArchitecture) {
  for (const char* arch : {"sm_75", "sm_90", "sm_120"}) {
    set("TEXC_SIM_ARCH", arch);
    EXPECT_TRUE(runs_there(product("float16", "float16", "nn"), large, in_vectors,
                           {.options = {.target = Device::Cuda, .arch = arch}}));
  }
}

TEST_F(CudaTensorCores, RoundFloat32OnlyWhenAskedTo) {
  const BuildOptions asked{.target = Device::Cuda, .tf32 = true};
  for (const char* layouts : {"nn", "tt"}) {
    const std::string text = product("float32", "float32", layouts);
    EXPECT_FALSE(mentions(schedule_at(text, large), {"tensorize"}));
    EXPECT_TRUE(runs_there(text, large, odd, {.options = asked, .tolerance = Tolerance{0, 1e-2}}));
    EXPECT_FALSE(runs_there(text, large, odd, {.options = asked, .tolerance = Tolerance{0, 1e-4}}));
    const Program program = parse_program(text + schedule_at(text, large, asked));
    EXPECT_TRUE(refuses(
        [&] {
          lower(program.inputs, program.outputs,
                {.schedule = program.schedule, .target = Device::Cuda});
        },
        {"the option tf32"}));
  }
}

TEST_F(CudaTensorCores, TakeScaledMaskedPartialAndSplitSums) {
  const std::string text = product("float16", "float16", "nn");
  EXPECT_TRUE(runs_there(replaced(text, ", axis", " * (0.3 + float32(i)) * 0.01, axis"), odd, odd));
  EXPECT_TRUE(runs_there(replaced(text, "0..l)", "0..l, where=j <= i)"), odd, odd));
  EXPECT_TRUE(runs_there(replaced(text, "0..l)", "3..l - 9)"), odd, odd));
  const Sizes deep{{"n", 17}, {"l", 5003}, {"m", 24}};
  EXPECT_TRUE(mentions(schedule_at(text, deep), {"rfactor", "tensorize C_partial"}));
  EXPECT_TRUE(runs_there(text, deep, deep));
}

TEST_F(CudaTensorCores, TakeConvolutions) {
  const Sizes small{{"batch", 2}, {"cin", 19}, {"cout", 21}, {"h", 5}, {"w", 9}};
  const Sizes full{{"batch", 32}, {"cin", 128}, {"cout", 128}, {"h", 28}, {"w", 28}};
  const std::string padded = workload("conv3x3_relu", "float16");
  EXPECT_TRUE(runs_there(padded, full, small));
  EXPECT_TRUE(runs_there(replaced(padded, "P[b, rc, y + ry, x + rx]",
                                  "select(0 <= y + ry - 1 < h and 0 <= x + rx - 1 < w, X[b, rc, y "
                                  "+ ry - 1, x + rx - 1], 0)"),
                         full, small));
  EXPECT_TRUE(runs_there(replaced(replaced(padded, "y + ry, x + rx", "2 * y + ry, 2 * x + rx"),
                                  "y: h, x: w]", "y: h // 2, x: w // 2]"),
                         full, small));
  const Sizes groups{{"batch", 2}, {"groups", 3}, {"n", 37}};
  EXPECT_TRUE(runs_there(workload("grouped_conv1d", "float16"), groups, groups));
  EXPECT_TRUE(
      mentions(schedule_at(workload("grouped_conv1d"), {{"batch", 4}, {"groups", 8}, {"n", 1000}}),
               {"pipeline X_tile"}));
}

TEST_F(CudaTensorCores, HaveConstantWeightsPackedOnce) {
  const Tensor X = placeholder({40, 64}, Int8, "X");
  const Tensor W = constant(make_array(Int8, {64, 48}, "-3"), "W");
  const Axis k = axis(64, "k");
  const Tensor Y = compute(
      {40, 48},
      [&](const Expr& i, const Expr& j) {
        return sum(cast(X(i, k), Int32) * cast(W(k, j), Int32), k);
      },
      "Y");
  const Kernel kernel = build({X}, {Y}, on_gpu);
  const Array x = cuda::to_device(make_array(Int8, {40, 64}, "5"));
  Array y = x;
  EXPECT_EQ(count([&] { y = kernel.run({x})[0]; }).launches, 2);
  EXPECT_EQ(count([&] { y = kernel.run({x})[0]; }).launches, 1);
  EXPECT_TRUE(arrays_agree(cuda::to_host(y), make_array(Int32, {40, 48}, "-960")));
}

}  // namespace
}  // namespace texc::test
