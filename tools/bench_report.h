#pragma once

#include <optional>
#include <string>

#include "bench/limits.h"
#include "bench/timing.h"
#include "bench/work.h"
#include "texc/view.h"

namespace texc::cli {

/// What `texc bench` measured.
struct BenchReport {
  Sizes sizes;
  int threads = 1;
  std::string gpu;  ///< Its name; empty for the CPU.
  double compile_ms = 0;
  std::optional<bench::Timing> timing;  ///< There is none on the simulator.
  bench::Work work;
  std::optional<bench::Limits> limits;
};

void print_as_text(const BenchReport& report);
void print_as_json(const BenchReport& report);

}  // namespace texc::cli
