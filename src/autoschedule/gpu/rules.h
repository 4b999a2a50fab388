#pragma once

// The automatic schedule for a GPU. It shares the CPU's view of a nest, and its rules for inlining
// and merging. Each rule is in the file of its name, unless its comment gives another.

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

/// Schedules every nest that inlining has left, readers first.
void map_stages(ScheduleBuilder& builder);

/// A thread for each point of a recurrence's independent axes, which runs all the steps. What feeds
/// them and what reads them runs there too, if that needs no more threads.
void map_steps(ScheduleBuilder& builder, schedule::NestId id);

/// Attention and its gradient, in launches that store no scores. It runs before the other rules.
void fuse_attention(ScheduleBuilder& builder);

/// A product of operands that are each used many times: tiles in shared memory, and a tile of
/// accumulators in each thread or on tensor cores. False if the nest is nothing of the kind.
bool tile_contraction(ScheduleBuilder& builder, schedule::NestId id);

/// A nest and the reductions along rows that it reads, such as a softmax or a norm, a few rows to a
/// block. False if it reads none.
bool fuse_rows(ScheduleBuilder& builder, schedule::NestId id);

/// Any other reduction: by a thread, a warp, a block or several blocks for each result.
void map_reduction(ScheduleBuilder& builder, schedule::NestId id);

/// Cuts a scan along columns into parts, if the columns are too few for the device (map_scan.cpp).
/// It runs before the rules that make launches.
void split_scan_of_columns(ScheduleBuilder& builder, schedule::NestId id);
/// A scan along rows, by a warp or by several blocks for each. False if it is nothing of the kind.
bool map_scan(ScheduleBuilder& builder, schedule::NestId id);

/// A thread for each element or vector of a map, and for each line of any other scan.
void map_elements(ScheduleBuilder& builder, schedule::NestId id);

/// Where thousands of atomic additions of floats would meet in each element, which is slow and
/// makes the sum drift, gives parts of the updates copies of the result (map_scatter.cpp). It runs
/// before the rules that make launches.
void give_crowded_sum_copies(ScheduleBuilder& builder, schedule::NestId id);
/// A thread for each update, where atomics will do.
void map_scatter(ScheduleBuilder& builder, schedule::NestId id);
/// Whether the scatter's updates may land in any order on this target (map_scatter.cpp).
bool suits_atomics(const ScheduleBuilder& builder, schedule::NestId id);

}  // namespace texc::autoschedule
