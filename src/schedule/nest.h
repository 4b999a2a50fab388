#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/statement.h"
#include "texc/error.h"

namespace texc::schedule {

using NestId = std::size_t;

/// How the steps of an axis relate to each other.
enum class Role : std::uint8_t {
  Pure,     ///< They write different elements, so any order will do.
  Reduce,   ///< They combine into one element.
  Ordered,  ///< They may read what earlier steps wrote: a scan's axis, or a scatter's.
};

/// parent = outer * (the extent of inner) + inner.
struct Split {
  Expr parent;
  Expr outer;
  Expr inner;
  std::int64_t count;  ///< The extent of `inner`, or of `outer` if `counts_parts`.
  bool counts_parts = false;
};

/// fused = outer * (the extent of inner) + inner.
struct Fuse {
  Expr outer;
  Expr inner;
  Expr fused;
};

using Relation = std::variant<Split, Fuse>;

/// The loops of an axis start `steps` before its range does, which is fewer than `period`.
struct EarlyStart {
  Expr axis;
  Expr steps;
  std::int64_t period;
};

struct PrefetchRequest {
  ir::BufferPtr buffer;
  std::int64_t distance;
};

struct Loop {
  Expr axis;
  Role role;
  ir::LoopKind kind = ir::LoopKind::Serial;
  SourceLocation location = {};  ///< Of the directive that set `kind`.
  std::vector<PrefetchRequest> prefetches = {};
  /// A parallel loop forks only in calls where its group has more points than this.
  std::int64_t least_points = 0;
};

/// One loop of a plan. It stays valid while other loops are split, fused and moved.
struct LoopId {
  NestId nest;
  Expr axis;

  const std::string& name() const { return ir::name_of(axis); }
  bool operator==(const LoopId& other) const {
    return nest == other.nest && axis.same_as(other.axis);
  }
};

/// Where `compute_at` has attached a nest: a loop of another nest, in each step of which it runs.
struct LoopLevel : LoopId {
  SourceLocation location;
};

/// One dimension of a nest's storage: an axis, or its quotient or remainder by `block`.
struct StorageDimension {
  enum class Part : std::uint8_t { Whole, Quotient, Remainder };
  std::size_t axis;
  Part part = Part::Whole;
  std::int64_t block = 1;
};

/// How a nest's results lie in memory.
struct Storage {
  std::vector<StorageDimension> layout;  ///< Empty for row-major.
  std::int64_t row_padding = 0;
  /// On a GPU, where an attached nest is kept. Lowering decides if the schedule has not.
  std::optional<ir::Buffer::Kind> scope;
  bool is_double_buffered = false;
  std::int64_t pipeline_stages = 0;  ///< If not 0, it is copied ahead into so many buffers.
  bool is_swizzled = false;

  bool is_fetched_ahead() const { return is_double_buffered || pipeline_stages > 0; }
};

// The kinds of nest.

/// results[axes] = values
struct Map {};
/// accumulators = combiner(operands for reduce_axes if where), and then a map. Its `values` are the
/// *epilogue*: what becomes of the accumulators.
struct Reduce {};
/// A map whose `values` read the nest's own results one step back along `axis`.
struct Scan {
  std::size_t axis;
  std::shared_ptr<const ir::Combiner> combiner;  ///< Its `values` apply this already.
  /// Where it has been cut into parts, the element that a step writes. It is then pinned.
  std::vector<Expr> index = {};
};
/// results[index] = combiner(results[index], operands) for axes and reduce_axes if where
struct Scatter {
  std::vector<Expr> index;
  NestId fill;  ///< The nest that gives the results their initial values.
};
/// Each row of `operands`, sorted and cut short, and the positions that its elements came from. The
/// last two loops run along those rows, and no directive may touch them.
struct Order {
  bool is_descending;
};
/// The loops that the stages of a recurrence share: time, which is the first axis, and the axes
/// across which its steps are independent. It computes nothing itself (steps.h).
struct Recurrence {
  /// A tensor whose steps are kept. With its result, that makes three buffers in one memory, so
  /// that the plan has no cycle.
  struct Member {
    /// The buffer through which earlier steps are read, if they are. It has no producer.
    ir::BufferPtr earlier;
    ir::BufferPtr present;  ///< What its own nest writes.
    /// Its dimension for each of the recurrence's axes. A reader that has joined may lack some.
    std::vector<std::optional<std::size_t>> dimensions;
  };
  std::vector<Member> members;  ///< One for each result.
  bool is_backward = false;
  /// Inequalities between its axes. Where one fails, a step leaves the state as it is.
  std::vector<Expr> has_work = {};
};
/// It has no loops: a function writes its results.
struct Extern {
  ir::CallFunction call;
};

/// Code that treats each kind in its own way visits this, so that a new kind does not compile until
/// it has been thought of there.
using NestKind = std::variant<Map, Reduce, Scan, Scatter, Order, Recurrence, Extern>;

/// A stage as scheduling sees it: one loop nest with at most one reduction. Expressions read other
/// nests through `Op::Load`, at indices that are proved or checked to be in range.
struct Nest {
  std::string name;
  SourceLocation location;
  std::vector<ir::BufferPtr> results;

  // The definition: what it computes.
  NestKind kind = Map{};
  std::vector<Axis> axes;
  std::vector<Axis> reduce_axes;
  std::shared_ptr<const ir::Combiner> combiner;
  std::vector<Expr> operands;
  Expr where = true;
  std::vector<Expr> accumulators;
  std::vector<Expr> values;
  /// The nest runs only in calls where this holds.
  Expr condition = true;
  /// How many sizes have been computed by the time that it runs.
  int phase = 0;
  /// It depends on the state of a recurrence, and so runs within that loop. `Plan` passes this on.
  bool is_in_step = false;

  // The schedule: how it is computed.
  std::vector<Relation> relations;
  std::vector<EarlyStart> early_starts;
  std::vector<Loop> loops;  ///< Outermost first.
  std::optional<LoopLevel> level;
  Storage storage;
  /// Masks outside which no reader needs its results (demand.h). Lowering finds them.
  std::vector<Expr> demand;
  /// No directive may move it or change its storage: it is computed whole, in row-major order.
  bool is_pinned = false;

  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  bool reduces() const { return is<Reduce>(); }
  bool is_sum() const { return reduces() && combiner->kind == ir::ReducerKind::Sum; }
  std::optional<std::size_t> scan_axis() const;
  /// The axis that it must compute from the start, whatever is read of it: a scan's or a sort's.
  std::optional<std::size_t> unbroken_axis() const;
  std::optional<NestId> fill() const;
  /// Whether it needs its operands in memory, so that they cannot be inlined into it.
  bool reads_stored() const { return is<Extern>() || is<Order>() || is<Recurrence>(); }
  /// Whether it makes a size that the program has computed known.
  bool takes_size() const {
    return is<Extern>() && std::get<Extern>(kind).call.calls<ir::TakeSize>();
  }
  /// The element that a step of its loops writes. A recurrence's is the point that it has reached.
  std::vector<Expr> written_index() const;

  bool is_output() const;
  bool is_shared() const { return storage.scope == ir::Buffer::Kind::Shared; }
  bool is_tensorized() const {
    return !loops.empty() && loops.back().kind == ir::LoopKind::Tensorized;
  }
  /// Whether the threads of a warp share its tile.
  bool is_warp_tile() const;
  /// Whether it stores zeros where its region sticks out of its shape.
  bool pads_with_zeros() const { return is_shared() && is<Map>(); }
  bool writes(const ir::BufferPtr& buffer) const;
  /// The position among `results` of the buffer that `e` loads, if it is a load of one of them.
  std::optional<std::size_t> result_read_by(const Expr& e) const;
  /// Whether the steps that are not pure must stay in their order.
  bool keeps_order() const {
    return is<Scan>() || is<Order>() || is<Recurrence>() || (combiner && !combiner->commutative);
  }
  /// Whether `values` is more than `accumulators`.
  bool has_epilogue() const { return !ir::same(values, accumulators); }
  /// Whether some axis has an open range (axis_ranges.h), so that it must be attached to a reader.
  bool is_open() const;

  /// `axes`, and then `reduce_axes`.
  std::vector<Axis> all_axes() const;
  std::vector<Expr> axis_variables() const { return {axes.begin(), axes.end()}; }
  std::vector<Expr> reduce_variables() const { return {reduce_axes.begin(), reduce_axes.end()}; }
  /// The position of the loop over `axis`, if there is one.
  std::optional<std::size_t> loop_of(const Expr& axis) const;
  /// The positions of the loops that `axis` has become, in order.
  std::vector<std::size_t> loops_from(const Expr& axis) const;
  /// How many loops are outside the accumulators. Inside are only reduce loops and a tile, so the
  /// accumulators have a constant size. For a nest that does not reduce, all loops.
  std::size_t accumulator_level() const;
  /// As "Stage.axis".
  std::string loop_name(std::size_t position) const {
    return name + "." + ir::name_of(loops[position].axis);
  }
  /// `wanted`, or with a suffix if an axis of this nest has that name.
  std::string fresh_axis_name(const std::string& wanted) const;

  /// Gives it the plain loops: the axes in order, then the reduce axes.
  void reset_loops();
  /// Makes it a reduction of `new_operands`, with fresh accumulators.
  void set_reduction(std::shared_ptr<const ir::Combiner> new_combiner,
                     std::vector<Expr> new_operands);
  void clear_reduction();

  /// Every expression of the definition, the bounds of reduce axes included.
  std::vector<Expr> expressions() const;
  void transform(const std::function<Expr(const Expr&)>& f);
};

}  // namespace texc::schedule
