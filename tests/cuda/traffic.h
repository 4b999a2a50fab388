#pragma once

// What the automatic schedules move, by the simulator's counters. `--gtest_output=xml` has the
// figures.

#include "cuda/programs.h"
#include "measure/random_inputs.h"
#include "support/simulator.h"
#include "texc/cuda.h"

namespace texc::test {

inline constexpr double sector_bytes = 32;

class CudaTraffic : public SimulatorTest {
 protected:
  struct Run {
    texc_sim_counters counters;
    double least_sectors = 0;  ///< Those of each argument, once.

    double sectors() const {
      return static_cast<double>(counters.sectors_loaded + counters.sectors_stored);
    }
  };

  /// At `sizes`, under the schedule for those or, if given, for `full_sizes`.
  static Run run(const std::string& text, const Sizes& sizes, const Sizes& full_sizes = {},
                 bool dynamic = false) {
    Program program = parse_program(text);
    if (!full_sizes.empty()) program = parse_program(text + schedule_at(text, full_sizes));
    const Kernel kernel = build(
        program.inputs, program.outputs,
        {.schedule = program.schedule, .sizes = dynamic ? Sizes() : sizes, .target = Device::Cuda});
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

}  // namespace texc::test
