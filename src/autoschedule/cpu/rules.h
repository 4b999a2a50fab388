#pragma once

// The rules for a CPU, in the order in which they run. Each is in the file of its name, unless its
// comment gives another. A rule only proposes candidates: the cost model (cost/cost_model.h) prices
// them, and `ScheduleBuilder::choose` commits to one.

#include <optional>
#include <vector>

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

/// Makes one real product of the two parts of a complex one (rewrite_stages.cpp). It runs before
/// inlining, while their factors are still plain reads.
void stack_products(ScheduleBuilder& builder);

/// Gives sums of narrow integers a dot-product instruction, takes scales out of quantised sums, and
/// keeps quantised weights narrow. It too runs before inlining.
void narrow_products(ScheduleBuilder& builder);
/// Gives a convolution of integers Winograd's form, if that takes fewer cycles than its plain sum
/// does on one thread. Returns the nest of the products.
std::optional<NestId> consider_winograd(ScheduleBuilder& builder, NestId id, double plain_cycles);

/// Takes repeated work out of reductions, halves symmetric ones, cuts long scans and
/// log-sum-exps into parts, and merges chains of scatters.
void rewrite_stages(ScheduleBuilder& builder);

/// Stores last the axis along which a contraction's weights are packed ahead, such as the channels
/// of a convolution, and keeps it there through the stages that follow.
void choose_layouts(ScheduleBuilder& builder);
/// Stores one axis of a nest's results last (choose_layouts.cpp). Returns its loops in the order of
/// that layout.
Loops lay_out_last(ScheduleBuilder& builder, NestId id, std::size_t last);

/// Gives each recurrence its loops, and takes into them what feeds it and what reads it. Returns
/// what is left to schedule of those nests.
std::vector<RemainingLoops> schedule_steps(ScheduleBuilder& builder);

/// Fuses producers into the outer loops of their readers where that keeps what they make in the
/// cache. Returns what is left to schedule of every nest, readers first, and then `placed`.
std::vector<RemainingLoops> group_stages(ScheduleBuilder& builder,
                                         std::vector<RemainingLoops> placed);

// Each nest is then finished by one of these.

/// Gives a map, a reduction or a scan its tile, its blocks, its threads and its packed operands.
void tile_nest(ScheduleBuilder& builder, const RemainingLoops& remaining);

/// Gives a scatter its vectors and its threads.
void tile_scatter(ScheduleBuilder& builder, NestId id);

/// A sort has nothing to tile, but threads may share its rows.
void share_rows(ScheduleBuilder& builder, const RemainingLoops& remaining);

}  // namespace texc::autoschedule
