#pragma once

// A *probe* tells a profiler, if one is listening, that the next fused group starts. In any other
// call it costs a load and a branch that is not taken.

#include <cstddef>
#include <optional>

#include "ir/statement.h"

namespace texc::lowering {

/// Puts a probe before each group of `body` (module.h), unless there is only one.
///
/// Groups count from 1, through all versions. A probe gives the *step* from the number of the last
/// group that ran, or from 0, to that of its own. So the probes of a repetitive program are alike,
/// and `bundle_calls` still finds equal runs.
void add_probes(ir::Block& body);

/// The step of `call`, if it is a probe.
inline std::optional<std::size_t> probe_step(const ir::CallFunction& call) {
  const auto* probe = std::get_if<ir::Probe>(&call.callee);
  return probe != nullptr ? std::optional(probe->number) : std::nullopt;
}

}  // namespace texc::lowering
