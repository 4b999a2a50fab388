#include "autoschedule/inline_stages.h"

#include <algorithm>
#include <unordered_set>

#include "autoschedule/analysis/access_analysis.h"
#include "autoschedule/merge_siblings.h"
#include "ir/linear.h"
#include "schedule/cost.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Storing an element and loading it again costs about this many instructions, even in the cache.
constexpr double cost_of_storing = 4;
/// On a GPU it goes through the device's memory.
constexpr double cost_of_storing_on_gpu = 96;
/// A loop body larger than this gains nothing by growing, and compiles slowly.
constexpr int max_body_instructions = 400;
/// Each buffer takes a register throughout, and assigning those takes quadratic time.
constexpr std::size_t max_body_buffers = 48;
/// Each stage that joins a chain is inlined with all before it, so the time is the square of this.
constexpr int max_body_depth = 128;

/// Whether the stage only renames elements, or counts them as `range` does, so that reading through
/// it costs nothing.
bool is_view(const Nest& nest) {
  return std::ranges::all_of(nest.values, [&](const Expr& value) {
    const auto is_linear = [&](const Expr& index) {
      return !index->reads_memory && std::ranges::all_of(nest.axes, [&](const Axis& axis) {
        return stride_of(index, axis).has_value();
      });
    };
    const Expr& uncast = value->op == Op::Cast ? value->operands[0] : value;
    return is_const(value) || (uncast.dtype() == Int64 && is_linear(uncast)) ||
           (value->op == Op::Load && std::ranges::all_of(value->operands, is_linear));
  });
}

/// Tensor cores take the factors of a product as they were before that.
bool only_widens(const Nest& nest) {
  const Expr& value = nest.values.front();
  return nest.values.size() == 1 && value->op == Op::Cast && value->operands[0]->op == Op::Load &&
         !value->needs_guard && size_of(value->operands[0].dtype()) < size_of(value.dtype());
}

struct Demand {
  double evaluations = 0;
  bool fits = true;
};

Demand demand_for(ScheduleBuilder& builder, NestId id, int cost) {
  const Plan& plan = builder.plan();
  Demand demand;
  for (const NestId reader : plan.readers(id)) {
    const Nest& nest = plan[reader];
    const std::vector<Expr> in_epilogue = collect(nest.values, Op::Load);
    int copies = 0;
    for (const Expr& load : plan.loads(reader)) {
      if (!plan[id].writes(buffer_of(load))) continue;
      ++copies;
      const auto is_used = [&](const Axis& axis) { return uses(load, axis); };
      const bool is_outer =
          position(in_epilogue, load) >= 0 && std::ranges::none_of(nest.reduce_axes, is_used);
      demand.evaluations += is_outer ? builder.points(nest.axes) : builder.points(nest);
    }
    std::unordered_set<BufferPtr> buffers;
    for (const NestId each : {id, reader}) {
      for (const Expr& load : plan.loads(each)) buffers.insert(buffer_of(load));
    }
    demand.fits &= buffers.size() <= max_body_buffers || plan.loads(id).size() <= 1;
    demand.fits &=
        instruction_count(nest.expressions()) + copies * (cost - 1) <= max_body_instructions;
  }
  return demand;
}

/// Whether the nest has an index that is more than an axis or a number, in a read of `buffer` or of
/// any.
bool computes_indices(const Plan& plan, NestId id, const BufferPtr& buffer = nullptr) {
  return std::ranges::any_of(plan.loads(id), [&](const Expr& load) {
    const auto is_computed = [](const Expr& index) { return !index->operands.empty(); };
    return (!buffer || buffer_of(load) == buffer) &&
           std::ranges::any_of(load->operands, is_computed);
  });
}

/// Whether the stage is gathered from, and reads at checked places itself. Its checks would be
/// repeated in each index of the reader's, so a chain of such stages would multiply the code.
bool is_gather_of_gather(const Plan& plan, NestId id) {
  const auto gathers_from_it = [&](NestId reader) {
    return std::ranges::any_of(plan.loads(reader), [&](const Expr& load) {
      return plan[id].writes(buffer_of(load)) && is_gather(load);
    });
  };
  return std::ranges::any_of(plan.loads(id), is_gather) &&
         std::ranges::any_of(plan.readers(id), gathers_from_it);
}

/// Whether the stage widens a table of which its readers take only some rows.
bool is_widened_for_gathers(const Plan& plan, NestId id, const std::vector<NestId>& readers) {
  const BufferPtr& result = plan[id].results.front();
  const auto is_narrower = [&](const Expr& load) {
    return size_of(load.dtype()) < size_of(result->dtype);
  };
  const auto gathers = [&](NestId reader) {
    return std::ranges::all_of(plan.loads(reader), [&](const Expr& load) {
      return buffer_of(load) != result || is_gather(load);
    });
  };
  return std::ranges::any_of(plan.loads(id), is_narrower) && std::ranges::all_of(readers, gathers);
}

/// Whether the stage is work on constants that a reader would otherwise do in each call. A
/// broadcast is not, nor is a function of the indices alone: memory would cost more than they do.
bool is_better_folded(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const auto is_as_large = [&](const Expr& load) {
    return builder.points(axes_of(buffer_of(load)->shape)) >= builder.points(plan[id].axes);
  };
  if (!builder.is_constant(id) || std::ranges::none_of(plan.loads(id), is_as_large)) return false;
  std::vector<NestId> readers = plan.readers(id);
  std::erase_if(readers, [&](NestId reader) { return builder.is_constant(reader); });
  if (!is_view(plan[id])) return !readers.empty() && !is_widened_for_gathers(plan, id, readers);
  // A reduction can have panels only of what it reads at its own axes.
  return std::ranges::any_of(readers, [&](NestId reader) {
    return plan[reader].reduces() &&
           (computes_indices(plan, id) || computes_indices(plan, reader, plan[id].results.front()));
  });
}

/// Whether it narrows a reduction's result for a stage of words, which could not be that epilogue.
bool is_requantised(const Plan& plan, NestId id) {
  const auto packs = [&](NestId reader) {
    return plan[reader].is<Map>() && plan[reader].values.front()->op == Op::Word;
  };
  const auto is_wider_total = [&](const Expr& load) {
    const std::optional<NestId> producer = plan.producer(buffer_of(load));
    return producer && plan[*producer].reduces() && load->operands.size() >= plan[id].axes.size() &&
           size_of(load.dtype()) > size_of(plan[id].results.front()->dtype);
  };
  return std::ranges::any_of(plan.readers(id), packs) &&
         std::ranges::any_of(plan.loads(id), is_wider_total);
}

void consider_map(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  const auto is_deep = [](const Expr& value) { return value->depth > max_body_depth; };
  if (std::ranges::any_of(nest.values, is_deep) || builder.is_in_tiles(id)) return;
  if (is_better_folded(builder, id))
    return builder.explain("{} is computed once, when the kernel is built.", nest.name);
  if (is_requantised(builder.plan(), id) || is_gather_of_gather(builder.plan(), id)) return;
  const int cost = std::max(instruction_count(nest.values), 1);
  const Demand demand = demand_for(builder, id, cost);
  const double repeats = demand.evaluations / builder.points(nest.axes);
  const double affordable = builder.target().gpu ? cost_of_storing_on_gpu : cost_of_storing;
  if (is_view(nest) || (builder.target().gpu && only_widens(nest))) {
    builder.explain("{} does no arithmetic.", nest.name);
  } else if (demand.fits && (repeats - 1) * cost <= affordable) {
    builder.explain("{} is {}.", nest.name,
                    repeats <= 1 ? "read once" : "cheaper to compute again than to store");
  } else {
    return;
  }
  builder.apply<compute_inline>(id);
}

/// Whether the reduction's reader also needs one that could share its pass, as a variance needs two
/// sums. With that reader as its epilogue, it would have to wait for the other.
bool has_sibling(const Plan& plan, NestId id) {
  return std::ranges::any_of(plan.loads(plan.readers(id).front()), [&](const Expr& load) {
    const auto other = plan.producer(buffer_of(load));
    return other && stream_together(plan, id, *other);
  });
}

}  // namespace

void inline_stages(ScheduleBuilder& builder) {
  const Plan& plan = builder.plan();
  // Views go first. Arithmetic that moved into one would no longer be a reduction's epilogue.
  for (const bool only_views : {true, false}) {
    for (const NestId id : std::vector(plan.order())) {
      if (!plan[id].reduces() && (!only_views || is_view(plan[id])) &&
          obstacle_to_inlining(plan, id).empty()) {
        consider_map(builder, id);
      }
    }
  }
  for (const NestId id : std::vector(plan.order())) {
    if (!plan[id].reduces() || plan[id].is_open() || !obstacle_to_inlining(plan, id).empty())
      continue;
    if (builder.is_constant(id) && !builder.is_constant(plan.readers(id).front())) continue;
    if (has_sibling(plan, id)) continue;
    // Outside a recurrence, it can run for many steps at once.
    if (!plan[id].is_in_step && plan[plan.readers(id).front()].is_in_step) continue;
    builder.explain("{} becomes the epilogue of {}.", plan[plan.readers(id).front()].name,
                    plan[id].name);
    builder.apply<compute_inline>(id);
  }
}

}  // namespace texc::autoschedule
