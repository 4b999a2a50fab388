#pragma once

// How a plan holds a recurrence. For
//
//     G[t, j] = sum(H[t - 1, k] * W[k, j], axis=k)
//     H[t, j] = tanh(G[t, j] + X[t, j])
//
// it has three nests:
//
//     G        reads H_earlier
//     H        reads G, and writes H_now
//     H_steps  has the loop over t; it reads H_now, and its result is H
//
// H is a *member* of the recurrence. G and H are its *step*: the nests that depend on its state.
// They are ordinary nests with an axis t of their own, and lowering attaches them to the loop.

#include <optional>
#include <unordered_map>
#include <vector>

#include "schedule/plan.h"

namespace texc::schedule {

/// The nests of a recurrence's step, those of recurrences within it too, producers first.
std::vector<NestId> step_of(const Plan& plan, NestId recurrence);
/// For each nest that is in a step, the innermost recurrence whose step that is.
std::unordered_map<NestId, NestId> recurrences_around(const Plan& plan);

/// The recurrence that keeps a nest's results, if one does.
std::optional<NestId> keeper_of(const Plan& plan, NestId id);
/// The last of the buffers that share the memory of this one: the result of the outermost
/// recurrence that keeps it.
ir::BufferPtr kept_result(const Plan& plan, ir::BufferPtr buffer);

/// For each axis of a recurrence, the position of one among another nest's axes.
using AxisMap = std::vector<std::optional<std::size_t>>;
/// That of a nest that it keeps, or of a recurrence directly within it.
AxisMap axes_in_step(const Plan& plan, NestId recurrence, NestId id);

/// The positions of the outermost and the innermost of a recurrence's loops over time.
std::size_t first_time_loop(const Nest& recurrence);
std::size_t last_time_loop(const Nest& recurrence);

/// The position of the loop of `host` within which a nest runs, at any depth, if it does.
std::optional<std::size_t> position_within(const Plan& plan, NestId id, NestId host);

}  // namespace texc::schedule
