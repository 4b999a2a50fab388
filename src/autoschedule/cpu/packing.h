#pragma once

// Packing gives a reduction a copy of an operand in which the elements that a tile reads in one
// step lie side by side, followed by those of its next step. Those are the copy's *panels*. An
// operand that is read at every second element, say, is instead stored with its even and odd
// elements apart.

#include "autoschedule/cpu/search.h"

namespace texc::autoschedule {

/// The dimension across a panel of this read, if it can be packed and is read more than once.
std::optional<std::size_t> packing_dimension(const ScheduleBuilder& builder,
                                             const schedule::Nest& nest, const Candidate& tile,
                                             std::size_t read);

/// Whether the candidate has blocks of one column operand, whose places are known ahead.
bool can_prefetch(const ScheduleBuilder& builder, const Candidate& candidate);

/// Adds the copies and the prefetches of a candidate whose loops are written. `block` is the
/// innermost loop outside its tiles.
void feed_operands(ScheduleBuilder& builder, const RemainingLoops& remaining,
                   const Candidate& candidate, const std::optional<LoopId>& block);

/// After a `cache_read` of `source`: inlines its producer, if that is a map which only the copy
/// reads.
void absorb_producer(ScheduleBuilder& builder, const ir::BufferPtr& source);

}  // namespace texc::autoschedule
