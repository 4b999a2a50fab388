// What the automatic schedules move, by the simulator's counters. `--gtest_output=xml` has the
// figures.

#include <fmt/core.h>

#include "cuda/programs.h"
#include "measure/random_inputs.h"
#include "support/simulator.h"
#include "texc/cuda.h"

namespace texc::test {
namespace {

constexpr double sector_bytes = 32;

class CudaTraffic : public SimulatorTest {
 protected:
  struct Run {
    texc_sim_counters counters;
    double least_sectors = 0;
  };

  /// At `sizes`, under the schedule for those or, if given, for `full_sizes`.
  static Run run(const std::string& text, const Sizes& sizes, const Sizes& full_sizes = {}) {
    Program program = parse_program(text);
    if (!full_sizes.empty()) {
      program = parse_program(text + lower(program.inputs, program.outputs,
                                           {.sizes = full_sizes, .target = Device::Cuda},
                                           Form::Schedule));
    }
    const Kernel kernel =
        build(program.inputs, program.outputs,
              {.schedule = program.schedule, .sizes = sizes, .target = Device::Cuda});
    std::vector<Array> arrays;
    for (const Array& input : measure::random_inputs(program, sizes, 1))
      arrays.push_back(cuda::to_device(input));
    std::vector<Array> results;
    Run result{
        count([&] { results = kernel.run(std::vector<View>(arrays.begin(), arrays.end())); })};
    arrays.insert(arrays.end(), results.begin(), results.end());
    for (const Array& array : arrays)
      result.least_sectors +=
          static_cast<double>(array.size() * size_of(array.dtype())) / sector_bytes;
    return result;
  }
};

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

TEST_F(CudaTraffic, MatrixProductsHaveNoNeedlessBankConflicts) {
  const Sizes several_tiles{{"n", 256}, {"l", 64}, {"m", 256}};
  for (const std::int64_t side : {256, 1024, 4096}) {
    for (const std::string dtype : {"float32", "float16"}) {
      const texc_sim_counters counters =
          run(workload("matmul", dtype), several_tiles, {{"n", side}, {"l", side}, {"m", side}})
              .counters;
      RecordProperty(
          fmt::format("{}_{}", dtype, side),
          fmt::format("{} conflicts in {} loads, {} in {} stores", counters.load_conflicts,
                      counters.shared_loads, counters.store_conflicts, counters.shared_stores));
      EXPECT_GT(counters.shared_loads, 0);
      // A fragment is loaded by four quarters of a warp, and aligned rows cost each one more pass.
      // The other loads are the epilogue's, a result for each lane.
      const std::uint64_t fragments =
          dtype == "float16" ? counters.shared_loads - 256 * 256 / 32 : 0;
      EXPECT_EQ(counters.load_conflicts, 4 * fragments) << dtype << " for " << side;
      EXPECT_EQ(counters.matrix_multiplies,
                dtype == "float16" ? 256 * 64 * 256 / (16 * 16 * 16) : 0);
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
