// Attention and its gradient, which store no scores.

#include <fmt/core.h>

#include <cmath>

#include "base/half.h"
#include "codegen/cuda/nvrtc.h"
#include "cuda/traffic.h"
#include "support/errors.h"
#include "texc/tune.h"

namespace texc::test {
namespace {

using CudaAttention = CudaTraffic;

/// `mask` is a condition on `i` and `j`, or empty. Each `group` of heads shares its keys.
std::string attention(const std::string& dtype, const std::string& mask, int group = 1) {
  const std::string score = fmt::format(
      "sum(float32(Q[h, i, c]) * float32(K[h // {}, j, c]), axis=c: 0..d) * 0.25", group);
  return fmt::format(R"(placeholder Q: {0}[heads * {2}, n, d]
placeholder K: {0}[heads, m, d]
placeholder V: {0}[heads, m, d]
compute S[h: heads * {2}, i: n, j: m] = {1}
let P = softmax(S)
compute Z[h: heads * {2}, i: n, c: d] = {0}(sum(float32({0}(P[h, i, j])) * float32(V[h // {2}, j, c]), axis=j: 0..m))
output Z
)",
                     dtype, mask.empty() ? score : fmt::format("select({}, {}, -inf)", mask, score),
                     group);
}

Sizes shape(std::int64_t heads, std::int64_t n, std::int64_t m, std::int64_t d) {
  return {{"heads", heads}, {"n", n}, {"m", m}, {"d", d}};
}

::testing::AssertionResult is_fused(const std::string& text, const Sizes& full,
                                    const Sizes& sizes) {
  const std::string schedule = schedule_at(text, full);
  if (auto found = mentions(schedule, {"online_softmax", "warp.rows"}); !found) return found;
  return matches_interpreter(text + schedule, sizes, {.options = on_gpu}) << "\n"
                                                                          << text << schedule;
}

TEST_F(CudaAttention, AgreesInEachTypeAtOddSizes) {
  for (const char* dtype : {"float32", "float16", "bfloat16"})
    EXPECT_TRUE(is_fused(attention(dtype, ""), shape(64, 1024, 1024, 21), shape(2, 37, 133, 21)));
}

TEST_F(CudaAttention, FollowsMasksEvenWhereARowSeesNothing) {
  for (const char* mask : {"j <= i", "abs(i - j) < 9", "j > i + 70", "i // 24 == j // 24"})
    EXPECT_TRUE(
        is_fused(attention("float16", mask), shape(1, 150, 140, 16), shape(1, 150, 140, 16)));
}

TEST_F(CudaAttention, TakesSymbolicLengths) {
  const std::string text =
      replaced(replaced(replaced(attention("float16", "j <= i"), ", d]", ", 16]"), "0..d", "0..16"),
               "c: d", "c: 16");
  EXPECT_TRUE(mentions(schedule_at(text, {}), {"online_softmax"}));
  for (const auto& [n, m] : {std::pair(70, 133), {1, 0}})
    EXPECT_TRUE(matches_interpreter(text, {{"heads", 2}, {"n", n}, {"m", m}},
                                    {.dynamic = true, .options = on_gpu}));
}

TEST_F(CudaAttention, SplitsTheKeysOfOneQuery) {
  for (const auto& [dtype, group] : {std::pair("float16", 4), {"float32", 3}, {"float16", 1}}) {
    const Sizes sizes = shape(2, 1, 1501, 32);
    const std::string text = attention(dtype, "", group);
    EXPECT_TRUE(is_fused(text, sizes, sizes));
    // The heads of a group read their keys together.
    const Run decoding = run(text, sizes);
    EXPECT_EQ(decoding.counters.launches, 2);
    EXPECT_LE(decoding.sectors(), 1.2 * decoding.least_sectors) << dtype << group;
  }
}

TEST_F(CudaAttention, KeepsAMaskedNanFromTheRowsThatDoNotSeeIt) {
  const Program program = parse_program(attention("float16", "j <= i"));
  const Sizes sizes = shape(1, 70, 70, 16);
  const std::vector<Array> arrays = measure::random_inputs(program, sizes, 1);
  auto* values = static_cast<std::uint16_t*>(arrays[2].data());
  values[21 * 16 + 3] = encode_half(Float16, NAN);
  values[67 * 16 + 9] = encode_half(Float16, INFINITY);
  const std::vector<View> inputs(arrays.begin(), arrays.end());
  const Kernel kernel =
      build(program.inputs, program.outputs, {.sizes = sizes, .target = Device::Cuda});
  EXPECT_TRUE(arrays_agree(run_from_host(kernel, inputs)[0],
                           interpret(program.inputs, program.outputs, inputs)[0],
                           rounding_of(Float16)));
}

TEST_F(CudaAttention, MovesWhatItsTilingNeeds) {
  constexpr double length = 2048;
  constexpr double rows_of_block = 128;
  const Sizes full = shape(64, 4096, 4096, 64);
  const Run whole = run(attention("float16", ""), shape(1, 2048, 2048, 64), full);
  const Run causal = run(attention("float16", "j <= i"), shape(1, 2048, 2048, 64), full);
  // Each block reads all keys and values. Queries and results pass once.
  const double needed = (2 * length / rows_of_block + 2) * length * 64 * 2 / sector_bytes;
  RecordProperty("full", fmt::format("{:.3f}", whole.sectors() / needed));
  RecordProperty("causal", fmt::format("{:.3f}", causal.sectors() / whole.sectors()));
  EXPECT_LE(whole.sectors(), 1.2 * needed);
  EXPECT_LE(causal.sectors(), 0.6 * whole.sectors());
  for (const Run& each : {whole, causal}) {
    EXPECT_EQ(each.counters.launches, 1);
    EXPECT_GT(each.counters.matrix_loads, 0);
    EXPECT_EQ(each.counters.matrix_load_conflicts + each.counters.store_conflicts, 0);
  }
}

TEST_F(CudaAttention, HasAGradientThatStoresNoScores) {
  for (const auto& [dtype, mask] : {std::pair("float32", "j <= i"), {"float16", ""}}) {
    const std::string text =
        replaced(attention(dtype, mask), "output Z",
                 fmt::format("placeholder dZ: {}[heads, n, d]\nlet (dQ, dK, dV) = gradient(Z, "
                             "wrt=(Q, K, V), seed=dZ)\noutput dQ, dK, dV",
                             dtype));
    const Sizes sizes = shape(2, 37, 53, 16);
    const Program program = parse_program(text);
    const std::string code =
        lower(program.inputs, program.outputs, {.sizes = sizes, .target = Device::Cuda});
    EXPECT_FALSE(mentions(code, {"[2, 37, 53]"})) << code;
    EXPECT_TRUE(matches_interpreter(text, sizes, {.options = on_gpu}));
  }
}

TEST_F(CudaAttention, CanBeTuned) {
  const std::string text = attention("float16", "j <= i");
  const Program program = parse_program(text);
  const Sizes sizes = shape(1, 70, 70, 16);
  std::vector<Array> arrays = measure::random_inputs(program, sizes, 1);
  for (Array& array : arrays) array = cuda::to_device(array);
  const Tuning tuning =
      tune(program.inputs, program.outputs, std::vector<View>(arrays.begin(), arrays.end()),
           {.sizes = sizes, .target = Device::Cuda}, {.seconds = 0, .candidates = 3});
  EXPECT_EQ(tuning.candidates, 3);
  EXPECT_TRUE(mentions(to_string(tuning.schedule), {"online_softmax"}));
  EXPECT_TRUE(matches_interpreter(text + to_string(tuning.schedule), sizes, {.options = on_gpu}));
}

TEST_F(CudaAttention, CompilesWithoutSpills) {
  for (const auto& [d, mask] : {std::pair(64, "j <= i"), {128, "j <= i"}, {128, ""}}) {
    const Program program = parse_program(attention("bfloat16", mask));
    for (const int architecture : {80, 90, 120}) {
      const BuildOptions options{.sizes = shape(32, 4096, 4096, d),
                                 .target = Device::Cuda,
                                 .arch = fmt::format("sm_{}", architecture)};
      const auto functions =
          codegen::cuda::compile(lower(program.inputs, program.outputs, options, Form::Cuda),
                                 architecture)
              .functions;
      ASSERT_EQ(functions.size(), 1);
      EXPECT_EQ(functions.front().spilled_bytes + functions.front().stack_bytes, 0)
          << d << " on " << options.arch;
    }
  }
}

}  // namespace
}  // namespace texc::test
