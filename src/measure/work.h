#pragma once

#include "texc/program.h"

namespace texc::measure {

/// What one call of a program does by its definition, whatever the schedule.
struct Work {
  /// Each arithmetic operation, comparison and maths function on floats counts as one, and both
  /// sides of a guard count.
  double operations = 0;
  bool mostly_float64 = false;
  /// The sizes of the inputs and of the outputs.
  double bytes_read = 0;
  double bytes_written = 0;

  double bytes() const { return bytes_read + bytes_written; }
};

/// The contents of `inputs` matter where a loop's bounds are read from them.
Work count_work(const Program& program, const Sizes& sizes, List<View> inputs);

}  // namespace texc::measure
