#pragma once

#include <optional>
#include <string>

#include "measure/limits.h"
#include "measure/timing.h"
#include "measure/work.h"
#include "texc/profile.h"
#include "texc/view.h"

namespace texc::cli {

/// What `texc bench` measured.
struct BenchReport {
  Sizes sizes;
  int threads = 1;
  std::string gpu;  ///< Its name; empty for the CPU.
  double compile_ms = 0;
  std::optional<measure::Timing> timing;  ///< There is none on the simulator.
  measure::Work work;
  std::optional<measure::Limits> limits;
  std::optional<Profile> profile;
};

void print_as_text(const BenchReport& report);
void print_as_json(const BenchReport& report);

}  // namespace texc::cli
