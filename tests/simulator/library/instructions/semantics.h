#pragma once

// The modifiers of the memory model, which fences, strong accesses and atomics keep in `variant`.

#include "machine/releases.h"
#include "ptx/statement.h"

namespace texc::sim {

/// Takes `.acquire`, `.release` or `.acq_rel`, and the scope. Returns whether there was one of the
/// first three.
inline bool take_semantics(Statement& s) {
  // In the order of their bits, which count from 1.
  const int order = s.take_any({"release", "acquire", "acq_rel"}).value_or(-1) + 1;
  s.instruction.variant = order | (s.take_any({"cta", "gpu", "sys"}) == 0 ? BlockScope : 0);
  return order != 0;
}

}  // namespace texc::sim
