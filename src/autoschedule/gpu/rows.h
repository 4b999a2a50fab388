#pragma once

// How neighbouring threads run along a row together, be it to reduce it or to write it.

#include "autoschedule/gpu/mapping.h"

namespace texc::autoschedule {

/// Whether the reduction reads most of its data contiguously along a reduce axis that is long
/// enough to share.
bool reduces_along_rows(const AccessAnalysis& analysis);

/// How many threads share each of `rows`: a warp or part of one for short rows, and up to a block
/// for long ones or few.
std::int64_t threads_per_row(const ScheduleBuilder& builder, double rows, double vectors_per_row);

/// The loops of one row, outermost first.
struct RowLoops {
  LoopId steps;  ///< Serial, and yet to be split further.
  Loops inside;  ///< The threads and their vectors.
  double step_count;
};
/// Gives the dimensions that have this role to `threads` threads along x, `lanes` at a time.
RowLoops share_row(ScheduleBuilder& builder, const AccessAnalysis& analysis, schedule::Role role,
                   std::int64_t threads, std::int64_t lanes);

/// Unrolls a few of the steps, so that their loads overlap, and puts the loops in order: `outside`,
/// then the row's. A long sum gets a loop over its blocks before them all.
void finish_row(ScheduleBuilder& builder, schedule::NestId id, const Loops& outside, RowLoops row,
                bool is_fixed);

/// Where sizes are symbolic, asks for versions of the program for few rows of this reduction, and
/// for short ones.
void propose_row_variants(ScheduleBuilder& builder, const schedule::Nest& reduction);

}  // namespace texc::autoschedule
