#pragma once

// Turns the constants that come from an operator's `Number` attributes into scalar inputs:
//
//   before   clip[i] = minimum(x[i], 2.5)
//   after    clip[i] = minimum(x[i], number0[])        with number0 = 2.5
//
// Calls that differ only in those numbers then have equal programs, and share a kernel. The pass
// runs after the definition has seen the real numbers, so a literal takes its type as ever, one
// that does not fit is refused, and a definition may treat some values apart.

#include <vector>

#include "ir/graph.h"

namespace texc::ops {

struct LiftedProgram {
  ir::Graph graph;             ///< The new inputs come last.
  std::vector<Array> numbers;  ///< Their values, on the host.
};

/// `graph` is the definition of `call`.
LiftedProgram lift_numbers(const ir::Graph& graph, const ir::OperatorCall& call);

}  // namespace texc::ops
