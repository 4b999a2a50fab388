#include "cuda/traffic.h"

#include <fmt/core.h>

#include "support/errors.h"

namespace texc::test {
namespace {

TEST_F(CudaTraffic, MemoryBoundKernelsMoveEachSectorAboutOnce) {
  struct Case {
    std::string name;
    Sizes sizes;
    std::string dtype = "float32";
  };
  const Sizes matrix{{"n", 512}, {"m", 1024}};
  for (const auto& [name, sizes, dtype] :
       std::vector<Case>{{"tensor_add", {{"n", 100003}}},
                         {"tensor_add", {{"n", 100003}}, "float16"},
                         {"swiglu", {{"n", 100003}}},
                         {"row_sum", matrix},
                         {"row_sum", {{"n", 4096}, {"m", 64}}},
                         {"column_sum", matrix},
                         {"total_sum", matrix},
                         {"first_max", matrix},
                         {"softmax", {{"n", 128}, {"m", 1024}}},
                         {"long_cumsum", {{"n", 300001}}},
                         {"transpose", {{"n", 200}, {"m", 360}}},
                         {"transpose", matrix, "float16"}}) {
    const auto [counters, least] = run(workload(name, dtype), sizes);
    const double ratio =
        static_cast<double>(counters.sectors_loaded + counters.sectors_stored) / least;
    RecordProperty(fmt::format("{}_{}_{}", name, dtype, sizes.at("n")),
                   fmt::format("{:.3f}", ratio));
    EXPECT_GE(ratio, 1) << name;
    EXPECT_LE(ratio, 1.1) << name << " in " << dtype;
    EXPECT_EQ(counters.load_conflicts + counters.store_conflicts, 0) << name << " in " << dtype;
  }
}

TEST_F(CudaTraffic, RowsOfAnyLengthAreReadInVectors) {
  for (const std::int64_t length : {1001, 1002, 1004}) {
    for (const bool dynamic : {false, true}) {
      const Sizes sizes{{"n", 256}, {"m", length}};
      const Program program = parse_program(workload("row_sum"));
      EXPECT_TRUE(
          mentions(lower(program.inputs, program.outputs,
                         {.sizes = dynamic ? Sizes() : sizes, .target = Device::Cuda}, Form::Cuda),
                   {"copy<4>"}));
      // Were the vectors not aligned, each sector would be asked for four times.
      const Run sums = run(workload("row_sum"), sizes, {}, dynamic);
      RecordProperty(fmt::format("row_sum_{}_{}", length, dynamic),
                     fmt::format("{:.3f}", sums.sectors() / sums.least_sectors));
      EXPECT_LE(sums.sectors(), 1.15 * sums.least_sectors) << length;
    }
  }
}

TEST_F(CudaTraffic, ANormReadsItsRowOnce) {
  for (const std::string name : {"layer_norm", "rms_norm"}) {
    const auto counters = run(workload(name), {{"n", 64}, {"m", 1024}}).counters;
    // Each row also reads the scales, and in a layer norm the shifts.
    EXPECT_EQ(counters.sectors_loaded, (name == "rms_norm" ? 2 : 3) * 64 * 1024 * 4 / sector_bytes)
        << name;
  }
}

TEST_F(CudaTraffic, MatrixProductsHaveNoBankConflictsInTheirLoads) {
  const Sizes several_tiles{{"n", 256}, {"l", 128}, {"m", 256}};
  for (const std::int64_t side : {256, 1024, 4096}) {
    for (const std::string dtype : {"float32", "float16", "int8"}) {
      std::string text = workload("matmul", dtype);
      if (dtype == "int8")
        text = replaced(text, "A[i, k] * B[k, j]", "int32(A[i, k]) * int32(B[k, j])");
      const texc_sim_counters counters =
          run(text, several_tiles, {{"n", side}, {"l", side}, {"m", side}}).counters;
      RecordProperty(fmt::format("{}_{}", dtype, side),
                     fmt::format("{} conflicts in {} stores", counters.store_conflicts,
                                 counters.shared_stores));
      const bool has_tensor_cores = dtype != "float32";
      EXPECT_GT(has_tensor_cores ? counters.matrix_loads : counters.shared_loads, 0);
      EXPECT_EQ(has_tensor_cores ? counters.matrix_load_conflicts : counters.load_conflicts, 0)
          << dtype << " for " << side;
      if (dtype == "float16") {
        EXPECT_EQ(counters.store_conflicts, 0) << side;
      }
      EXPECT_EQ(counters.matrix_multiplies,
                has_tensor_cores ? 256 * 128 * 256 / (16 * 8 * (dtype == "int8" ? 32 : 16)) : 0);
    }
  }
}

TEST_F(CudaTraffic, FusedRowsAreOneLaunchAndStoreOnlyTheirResult) {
  for (const std::string name : {"softmax", "layer_norm", "rms_norm"}) {
    const texc_sim_counters counters = run(workload(name), {{"n", 64}, {"m", 512}}).counters;
    EXPECT_EQ(counters.launches, 1) << name;
    EXPECT_EQ(counters.sectors_stored, 64 * 512 * 4 / sector_bytes) << name;
  }
}

TEST_F(CudaTraffic, AnEpilogueAndPaddingNeedNoLaunchOfTheirOwn) {
  EXPECT_EQ(run(workload("dense_gelu"), {{"n", 64}, {"l", 32}, {"m", 64}}).counters.launches, 1);
  const Sizes image{{"batch", 1}, {"cin", 8}, {"cout", 16}, {"h", 8}, {"w", 8}};
  EXPECT_EQ(run(workload("conv3x3_relu"), image).counters.launches, 1);
}

}  // namespace
}  // namespace texc::test
