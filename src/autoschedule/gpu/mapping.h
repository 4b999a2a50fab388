#pragma once

// The steps that the rules for a GPU have in common.

#include <algorithm>
#include <string>
#include <vector>

#include "autoschedule/analysis/access_analysis.h"
#include "autoschedule/analysis/loop_lists.h"

namespace texc::autoschedule {

/// Eight warps: enough to hide latency in a few blocks, and few enough to balance the load.
inline constexpr std::int64_t default_block_size = 256;
/// Where each thread is slow or they are few, small blocks spread them over more of the device.
inline constexpr std::int64_t small_block_size = 2 * ir::Gpu::warp;
/// A thread needs so many loads in flight to keep the memory busy.
inline constexpr std::int64_t loads_in_flight = 4;
/// A thread that shares a reduction gets about so many steps, to pay for combining the results.
inline constexpr double steps_worth_a_thread = 8;
/// A thread computes what it reads of another stage itself, if that takes at most so many steps.
inline constexpr double most_absorbed_steps = 64;
/// A reduction in fewer parts would not pay for the launch that combines them.
inline constexpr std::int64_t parts_worth_a_launch = 4;
/// More parts would cost more to store and to combine than they save.
inline constexpr std::int64_t most_parts = 1024;
/// A launch copies at most so many operands to shared memory.
inline constexpr std::size_t most_shared_copies = 4;
/// A long float sum is added up in *reduction blocks* of so many steps, which bounds its error.
inline constexpr std::int64_t steps_per_block = 4096;

inline constexpr std::int64_t floats_per_vector = ir::Gpu::vector_bytes / sizeof(float);
inline constexpr std::int64_t floats_per_sector = ir::Gpu::sector_bytes / sizeof(float);

inline const ir::Gpu& gpu_of(const ScheduleBuilder& builder) {
  return builder.target().gpu.value();
}
inline std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }
/// How many elements make the widest load.
inline std::int64_t lanes_of(DType dtype) { return ir::Gpu::vector_bytes / bytes_of(dtype); }

/// How many threads keep all of the device busy.
double threads_to_fill(const ScheduleBuilder& builder);
/// The least power of two that is no less than `count`, but at most `limit`.
std::int64_t power_of_two_for(double count, std::int64_t limit);

/// Takes the first of `count` candidates, unless `tune` asks for another. They are in the order of
/// their promise, as no model of a GPU prices them.
std::size_t choose_in_order(ScheduleBuilder& builder, schedule::NestId id, std::string_view what,
                            std::size_t count);

inline bool is_single(const Axis& axis) {
  return ir::is_const(axis.lo(), 0) && ir::is_const(axis.hi(), 1);
}
/// Whether a rule has made the nest a launch already.
inline bool is_mapped(const schedule::Nest& nest) {
  return std::ranges::any_of(nest.loops, ir::is_block, &schedule::Loop::kind);
}
/// The product of the axes' extents.
Expr exact_points(const std::vector<Axis>& axes);
/// The estimated number of results: the steps of all pure dimensions.
inline double result_count(const AccessAnalysis& analysis) {
  return analysis.points([&](std::size_t d) { return analysis.is_pure(d); });
}

std::vector<Dimension> dimensions_of(const AccessAnalysis& analysis, schedule::Role role);
/// The loops of the dimensions that have this role.
Loops loops_of(const AccessAnalysis& analysis, schedule::Role role);

/// Splits `loop`, which goes on as the outer part, and returns the inner part.
LoopId split_off(ScheduleBuilder& builder, LoopId& loop, std::int64_t steps,
                 const std::string& inner_name);
/// The same, and the inner part is unrolled or vectorized. It is left out if it has one step.
Loops split_off_tile(ScheduleBuilder& builder, LoopId& loop, std::int64_t steps, ir::LoopKind kind);
/// Makes `loop` the grid, with `threads` of its steps to a block. Returns the loop over those.
LoopId map_to_grid(ScheduleBuilder& builder, LoopId loop, std::int64_t threads);
/// Whether the access is aligned for `lanes` where the dimension starts, if that can be known.
std::optional<bool> starts_aligned(const schedule::Nest& nest, const Dimension& dimension,
                                   const Expr& load, std::int64_t lanes);
/// How many elements along dimension `d` make one vector, or 1 if an access is strided along it or
/// is sure to be misaligned. Where rows may start anywhere, this aligns the loop with the largest
/// tensor, so call it just before that loop is split.
std::int64_t vector_lanes(ScheduleBuilder& builder, schedule::NestId id,
                          const AccessAnalysis& analysis, std::size_t d);

struct Flat {
  LoopId loop;
  Loops vector;  ///< Empty for one lane.
};

/// Fuses the adjacent loops of `dimensions`, but for vectors of `lanes` along the last of them.
Flat flatten(ScheduleBuilder& builder, const std::vector<Dimension>& dimensions, std::int64_t lanes,
             const std::string& name);

/// Whether a float sum could be so long that it must be added up in blocks.
bool needs_reduction_blocks(const schedule::Nest& nest, bool is_fixed, double steps_per_thread);

}  // namespace texc::autoschedule
