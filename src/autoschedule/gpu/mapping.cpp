#include "autoschedule/gpu/mapping.h"

#include <algorithm>
#include <numeric>

#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "ir/offset.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Half of what a multiprocessor can hold, which is enough for all its bandwidth.
constexpr double threads_per_multiprocessor = 1024;
/// In a shorter row, the two ends that are not whole vectors would be too much of it.
constexpr std::int64_t least_aligned_vectors = 32;

}  // namespace

double threads_to_fill(const ScheduleBuilder& builder) {
  return gpu_of(builder).multiprocessors * threads_per_multiprocessor;
}

std::int64_t power_of_two_for(double count, std::int64_t limit) {
  std::int64_t power = 1;
  while (static_cast<double>(power) < count && 2 * power <= limit) power *= 2;
  return power;
}

std::size_t choose_in_order(ScheduleBuilder& builder, NestId id, std::string_view what,
                            std::size_t count) {
  std::vector<double> prices(count);
  std::iota(prices.begin(), prices.end(), std::min(builder.points(builder.plan()[id]), 1e15));
  return builder.choose(id, what, prices);
}

Expr exact_points(const std::vector<Axis>& axes) {
  Expr product = make_index(1);
  for (const Axis& axis : axes) product = simplify(product * (axis.hi() - axis.lo()));
  return product;
}

std::vector<Dimension> dimensions_of(const AccessAnalysis& analysis, Role role) {
  std::vector<Dimension> dimensions = analysis.dimensions;
  std::erase_if(dimensions, [&](const Dimension& dimension) { return dimension.role != role; });
  return dimensions;
}

Loops loops_of(const AccessAnalysis& analysis, Role role) {
  Loops loops;
  for (const Dimension& dimension : dimensions_of(analysis, role))
    loops.insert(loops.end(), dimension.loops.begin(), dimension.loops.end());
  return loops;
}

LoopId split_off(ScheduleBuilder& builder, LoopId& loop, std::int64_t steps,
                 const std::string& inner_name) {
  // What is left of an earlier split keeps its name.
  const std::string name = loop.name();
  const bool is_part = !is_defining_axis(builder.plan()[loop.nest], loop.axis) &&
                       name.find('_') != std::string::npos;
  const std::string stem = is_part ? name.substr(0, name.rfind('_')) : name;
  const SplitLoops parts =
      builder.split(loop, steps, is_part ? name : stem + "_outer", stem + "_" + inner_name);
  loop = parts.outer;
  return parts.inner;
}

Loops split_off_tile(ScheduleBuilder& builder, LoopId& loop, std::int64_t steps, LoopKind kind) {
  if (steps == 1) return {};
  const bool is_vector = kind == LoopKind::Vector;
  const LoopId inner = split_off(builder, loop, steps, is_vector ? "lane" : "step");
  is_vector ? builder.apply<vectorize>(inner) : builder.apply<unroll>(inner);
  return {inner};
}

LoopId map_to_grid(ScheduleBuilder& builder, LoopId loop, std::int64_t threads) {
  LoopId thread = split_off(builder, loop, threads, "thread");
  builder.apply<bind_loop>(loop, LoopKind::BlockX);
  builder.apply<bind_loop>(thread, LoopKind::ThreadX);
  return thread;
}

std::optional<bool> starts_aligned(const Nest& nest, const Dimension& dimension, const Expr& load,
                                   std::int64_t lanes) {
  Substitution starts;
  for (const Axis& axis : nest.all_axes()) {
    if (is_single(axis) || std::ranges::count(dimension.loops, name_of(axis), &LoopId::name) > 0)
      starts[axis] = axis.lo();
  }
  const Expr offset = simplify(substitute(offset_of(load), std::move(starts)));
  if (is_const(simplify(offset % lanes), 0)) return true;
  return std::ranges::any_of(collect({offset}, Op::Var), is_size) ? std::nullopt
                                                                  : std::optional(false);
}

std::int64_t vector_lanes(ScheduleBuilder& builder, NestId id, const AccessAnalysis& analysis,
                          std::size_t d) {
  const Nest& nest = builder.plan()[id];
  const Dimension& dimension = analysis.dimensions[d];
  std::vector<Access> moving = analysis.reads;
  moving.insert(moving.begin(), analysis.write);
  std::erase_if(moving, [&](const Access& access) { return !access.moves(d); });
  std::int64_t lanes = Gpu::vector_bytes;
  for (const Access& access : moving) lanes = std::min(lanes, lanes_of(access.load.dtype()));
  const auto is_contiguous = [&](const Access& access) {
    return access.steps[d] == Step::Next && access.load->value != Mark::Guarded;
  };
  if (moving.empty() || dimension.extent < lanes || dimension.sets_a_range ||
      (dimension.role == Role::Reduce && !std::ranges::all_of(nest.reduce_axes, has_fixed_range)) ||
      !std::ranges::all_of(moving, is_contiguous))
    return 1;
  const auto alignment = [&](const Access& access) {
    return starts_aligned(nest, dimension, access.load, lanes);
  };
  // A copy in shared memory has rows of its own.
  std::erase_if(moving, [&](const Access& access) {
    const std::optional<NestId> writer = builder.plan().producer(buffer_of(access.load));
    return writer && builder.plan()[*writer].is_shared();
  });
  if (std::ranges::all_of(moving,
                          [&](const Access& access) { return alignment(access).value_or(false); }))
    return lanes;

  const Access& largest = *std::ranges::max_element(moving, {}, [&](const Access& access) {
    return builder.bytes(*buffer_of(access.load), Guess::Large);
  });
  const BufferPtr buffer = buffer_of(largest.load);
  const std::optional<NestId> writer = builder.plan().producer(buffer);
  const bool is_plain = !writer || (builder.plan()[*writer].storage.layout.empty() &&
                                    builder.plan()[*writer].storage.row_padding == 0);
  if (dimension.extent >= least_aligned_vectors * lanes && dimension.loops.size() == 1 &&
      is_plain && !alignment(largest).value_or(false) &&
      obstacle_to_aligning(builder.plan(), dimension.loops.front(), buffer).empty()) {
    builder.apply<align>(dimension.loops.front(), buffer);
    return lanes;
  }
  // The kernel tests what is not known.
  return std::ranges::all_of(moving,
                             [&](const Access& access) { return alignment(access).value_or(true); })
             ? lanes
             : 1;
}

Flat flatten(ScheduleBuilder& builder, const std::vector<Dimension>& dimensions, std::int64_t lanes,
             const std::string& name) {
  Loops loops;
  for (const Dimension& dimension : dimensions)
    loops.push_back(builder.fuse(dimension.loops, dimensions.size() == 1 ? name : name + "_part"));
  Loops vector = split_off_tile(builder, loops.back(), lanes, LoopKind::Vector);
  return {builder.fuse(loops, name), std::move(vector)};
}

bool needs_reduction_blocks(const Nest& nest, bool is_fixed, double steps_per_thread) {
  const auto is_inexact = [](const Expr& e) { return is_float(e.dtype()); };
  const ReducerKind kind = nest.combiner->kind;
  return (kind == ReducerKind::Sum || kind == ReducerKind::Custom) &&
         std::ranges::all_of(nest.accumulators, is_inexact) &&
         std::ranges::all_of(nest.reduce_axes, has_fixed_range) &&
         (!is_fixed || steps_per_thread > 4 * steps_per_block);
}

}  // namespace texc::autoschedule
