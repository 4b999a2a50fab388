#pragma once

#include <vector>

#include "fuzz/judge/allowed_value.h"
#include "texc/program.h"

namespace texc::fuzz {

struct Leeway {
  /// Sums of products may be in Winograd's form.
  bool winograd = false;
  /// What a read out of range gives. With 0 an update out of range is dropped, and otherwise it
  /// goes to the nearest element. A result that depends on this needs the bad index.
  int stand_in = 0;
};

struct AllowedResults {
  /// The elements of each output.
  std::vector<std::vector<Allowed>> outputs;
  /// Whether rounding decides an index, or whether an access happens.
  bool may_fail = false;
};

/// Evaluates a program as the interpreter does, but gives all that any legal schedule may compute.
AllowedResults allowed_results(const Program& program, List<View> inputs, const Sizes& sizes,
                               const Leeway& leeway);

}  // namespace texc::fuzz
