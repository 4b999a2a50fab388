#pragma once

// Two threads must not update one element of a scatter at once. For `Y[b, ids[b, k], c] += X[b, k,
// c]`, there are four ways to keep them apart:
//
//     own parts   each task takes some b, since no update leaves its b
//     copies      each task takes some k, and fills a copy of Y; a reduction then combines those
//     columns     each thread looks at all updates, and carries out those of its own c
//     rows        each thread looks at all updates, and carries out those that land in its own rows
//
// Copies change the order of an element's updates, so the sizes alone decide for them. Otherwise
// the cheapest way is taken, which may be a single thread.

#include <optional>

#include "autoschedule/analysis/schedule_builder.h"

namespace texc::autoschedule {

/// `cycles` is the scatter's time on one thread. If it gets copies, this returns the nest that
/// fills them, whose outermost loop counts the copies.
std::optional<NestId> share_scatter(ScheduleBuilder& builder, NestId id, double cycles);

}  // namespace texc::autoschedule
