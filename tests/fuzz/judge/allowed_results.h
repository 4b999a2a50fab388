#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "fuzz/judge/allowed_value.h"
#include "fuzz/judge/winograd_taps.h"
#include "texc/program.h"

namespace texc::fuzz {

struct Leeway {
  WinogradTaps winograd = {};
  /// What a read out of range gives. With 0 an update out of range is dropped, and otherwise it
  /// goes to the nearest element. A result that depends on this needs the bad index.
  int stand_in = 0;
  /// The weights of a softmax may be computed, and rounded, relative to the maximum so far.
  bool is_online = false;
};

/// An access out of range.
struct BadIndex {
  std::string stage;
  std::string tensor;
  std::int64_t dimension;
  std::int64_t extent;
  std::int64_t index;

  auto operator<=>(const BadIndex&) const = default;
};

struct AllowedResults {
  /// The elements of each output.
  std::vector<std::vector<Allowed>> outputs;
  /// A schedule may come to any of these first.
  std::set<BadIndex> bad_indices;
  /// Whether there may be others: rounding decides an index or whether an access happens, or a
  /// range is too long to follow.
  bool may_have_other_bad_indices = false;
};

/// Evaluates a program as the interpreter does, but gives all that any legal schedule may compute.
AllowedResults allowed_results(const Program& program, List<View> inputs, const Sizes& sizes,
                               const Leeway& leeway);

}  // namespace texc::fuzz
