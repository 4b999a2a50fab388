// Every program of the speed suite, as the automatic schedule runs it on a GPU.

#include <set>

#include "codegen/cuda/nvrtc.h"
#include "cuda/programs.h"
#include "support/cuda.h"

namespace texc::test {
namespace {

struct Row {
  std::string name;
  Sizes small;
  std::vector<Sizes> full;
  std::string dtype = "float32";
};

const Sizes small_matrix{{"n", 37}, {"m", 133}};
const Sizes small_product{{"n", 37}, {"l", 43}, {"m", 71}};
const Sizes small_convolution{{"batch", 2}, {"cin", 11}, {"cout", 19}, {"h", 7}, {"w", 9}};
const Sizes large_matrix{{"n", 2048}, {"m", 2048}};
const Sizes layer{{"n", 128}, {"l", 768}, {"m", 3072}};
const Sizes huge_product{{"n", 4096}, {"l", 4096}, {"m", 4096}};
const Sizes wide_image{{"batch", 1}, {"cin", 64}, {"cout", 64}, {"h", 56}, {"w", 56}};
const Sizes deep_image{{"batch", 1}, {"cin", 256}, {"cout", 256}, {"h", 14}, {"w", 14}};

const std::vector<Row> rows{
    {"matmul",
     small_product,
     {{{"n", 1024}, {"l", 1024}, {"m", 1024}},
      layer,
      {{"n", 64}, {"l", 64}, {"m", 64}},
      {{"n", 1000}, {"l", 997}, {"m", 1003}},
      {},
      huge_product}},
    {"matmul", small_product, {huge_product, {}}, "float16"},
    {"matmul", small_product, {huge_product}, "bfloat16"},
    {"matvec", {{"n", 37}, {"l", 133}}, {{{"n", 4096}, {"l", 4096}}}},
    {"batch_matmul_nt",
     {{"batch", 3}, {"n", 19}, {"m", 35}, {"l", 21}},
     {{{"batch", 12}, {"n", 128}, {"m", 128}, {"l", 64}}}},
    {"dense_gelu", small_product, {layer}},
    {"conv3x3_relu", small_convolution, {wide_image, deep_image}},
    {"conv3x3_relu", small_convolution, {wide_image}, "float16"},
    {"depthwise3x3",
     {{"batch", 2}, {"channels", 5}, {"h", 7}, {"w", 19}},
     {{{"batch", 1}, {"channels", 144}, {"h", 56}, {"w", 56}}}},
    {"softmax", small_matrix, {{{"n", 1024}, {"m", 1024}}}},
    {"layer_norm", small_matrix, {{{"n", 1024}, {"m", 768}}}},
    {"attention", {{"heads", 2}, {"n", 37}, {"d", 11}}, {{{"heads", 12}, {"n", 512}, {"d", 64}}}},
    {"swiglu", {{"n", 2051}}, {{{"n", 1 << 20}}}},
    {"tensor_add", {{"n", 2051}}, {{{"n", 1 << 20}}}},
    {"row_sum", small_matrix, {large_matrix}},
    {"column_sum", {{"n", 133}, {"m", 37}}, {large_matrix}},
    {"total_sum", small_matrix, {large_matrix}},
    {"first_max", small_matrix, {large_matrix}},
    {"transpose", small_matrix, {{{"n", 2000}, {"m", 2000}}}},
    {"segment_sum",
     {{"n", 133}, {"d", 5}, {"segments", 11}},
     {{{"n", 200000}, {"d", 32}, {"segments", 10000}}}},
    {"scatter_add",
     {{"rows", 11}, {"n", 133}, {"d", 5}},
     {{{"rows", 4096}, {"n", 32768}, {"d", 64}}}},
    {"dense_gelu_gradient", small_product, {layer}},
    {"conv3x3_relu_gradient", small_convolution, {wide_image}},
    {"layer_norm_gradient", small_matrix, {{{"n", 1024}, {"m", 768}}}},
    {"softmax_gradient", small_matrix, {{{"n", 1024}, {"m", 1024}}}},
    {"min_plus", small_product, {{{"n", 512}, {"l", 512}, {"m", 512}}}},
    {"pairwise_distance",
     {{"n", 37}, {"m", 71}, {"d", 13}},
     {{{"n", 1024}, {"m", 1024}, {"d", 32}}}},
    {"gaussian_sum", {{"n", 37}, {"m", 71}, {"d", 3}}, {{{"n", 2048}, {"m", 2048}, {"d", 3}}}},
    {"rms_norm", small_matrix, {{{"n", 512}, {"m", 4096}}}},
    {"batch_norm",
     {{"batch", 3}, {"channels", 5}, {"h", 7}, {"w", 9}},
     {{{"batch", 16}, {"channels", 64}, {"h", 28}, {"w", 28}}}},
    {"log_sum_exp", small_matrix, {{{"n", 2048}, {"m", 1000}}}},
    {"blur", {{"h", 19}, {"w", 37}}, {{{"h", 1080}, {"w", 1920}}}},
    {"max_pool",
     {{"batch", 2}, {"channels", 3}, {"h", 7}, {"w", 9}},
     {{{"batch", 2}, {"channels", 64}, {"h", 56}, {"w", 56}}}},
    {"grouped_conv1d",
     {{"batch", 1}, {"groups", 3}, {"n", 19}},
     {{{"batch", 4}, {"groups", 8}, {"n", 1000}}}},
    {"embedding_bag",
     {{"rows", 11}, {"d", 12}, {"n", 19}, {"bag", 5}},
     {{{"rows", 50000}, {"d", 64}, {"n", 2048}, {"bag", 32}}}},
    {"causal_attention",
     {{"heads", 2}, {"n", 37}, {"d", 11}},
     {{{"heads", 12}, {"n", 1024}, {"d", 64}}}},
    {"window_attention",
     {{"heads", 1}, {"n", 137}, {"d", 3}},
     {{{"heads", 8}, {"n", 2048}, {"d", 64}}}},
    {"upsampling_conv",
     {{"batch", 1}, {"cin", 5}, {"cout", 9}, {"h", 3}, {"w", 7}},
     {{{"batch", 1}, {"cin", 128}, {"cout", 64}, {"h", 32}, {"w", 32}}}},
    {"gram", {{"n", 37}, {"l", 43}}, {{{"n", 1024}, {"l", 1024}}}},
    {"blur_bytes", {{"h", 19}, {"w", 37}}, {{{"h", 1080}, {"w", 1920}}}},
    {"small_matmuls",
     {{"batch", 37}, {"n", 3}, {"l", 4}, {"m", 5}},
     {{{"batch", 50000}, {"n", 4}, {"l", 4}, {"m", 4}}}},
    {"short_rows", {{"n", 133}, {"m", 3}}, {{{"n", 500000}, {"m", 3}}}},
    {"csr_matvec",
     {{"rows", 19}, {"columns", 11}, {"entries", 133}},
     {{{"rows", 200000}, {"columns", 200000}, {"entries", 2000000}}}},
    {"long_cumsum", {{"n", 2051}}, {{{"n", 1 << 22}}}},
    {"complex_matmul", small_product, {{{"n", 512}, {"l", 512}, {"m", 512}}}},
    {"linear_cross_entropy",
     {{"n", 7}, {"d", 11}, {"words", 133}},
     {{{"n", 256}, {"d", 256}, {"words", 32000}}}},
    {"decode_attention",
     {{"groups", 2}, {"n", 37}, {"d", 11}},
     {{{"groups", 8}, {"n", 2048}, {"d", 64}}}},
};

class CudaSuite : public CudaTest, public ::testing::WithParamInterface<Row> {
 protected:
  static std::string text() { return workload(GetParam().name, GetParam().dtype); }
};

TEST_P(CudaSuite, AgreesAtSmallOddSizes) {
  EXPECT_TRUE(matches_both_ways(text(), GetParam().small));
}

TEST_P(CudaSuite, AgreesUnderTheScheduleForFullSizes) {
  const std::string schedule = schedule_at(text(), GetParam().full.front());
  EXPECT_TRUE(matches_interpreter(text() + schedule, GetParam().small, {.options = on_gpu}))
      << schedule;
}

TEST_P(CudaSuite, CompilesAtFullSizesWithoutSpills) {
  const Program program = parse_program(text());
  for (const Sizes& sizes : GetParam().full) {
    for (const int architecture : {75, 80, 90, 120}) {
      const BuildOptions options{
          .sizes = sizes, .target = Device::Cuda, .arch = "sm_" + std::to_string(architecture)};
      const auto compiled = codegen::cuda::compile(
          lower(program.inputs, program.outputs, options, Form::Cuda), architecture);
      EXPECT_FALSE(compiled.image.cubin.empty());
      EXPECT_FALSE(compiled.functions.empty());
      for (const auto& function : compiled.functions) {
        EXPECT_EQ(function.spilled_bytes, 0) << function.function << " on " << options.arch;
        EXPECT_EQ(function.stack_bytes, 0) << function.function << " on " << options.arch;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CudaSuite, ::testing::ValuesIn(rows),
                         [](const auto& each) { return each.param.name + "_" + each.param.dtype; });

TEST(CudaSuiteRows, CoverEveryWorkload) {
  std::set<std::string> covered;
  for (const Row& row : rows) covered.insert(row.name + ".te");
  const std::vector<std::string> all = programs_in("bench/workloads");
  EXPECT_EQ(covered, std::set(all.begin(), all.end()));
}

}  // namespace
}  // namespace texc::test
