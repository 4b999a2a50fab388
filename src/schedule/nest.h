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
};

/// A loop of another nest, at the top of which a nest is computed.
struct Site {
  NestId nest;
  Expr axis;
  SourceLocation location;
};

/// One dimension of a nest's storage: an axis, or its quotient or remainder by `block`.
struct StorageDimension {
  enum class Part : std::uint8_t { Whole, Quotient, Remainder };
  std::size_t axis;
  Part part = Part::Whole;
  std::int64_t block = 1;
};

/// The bound of an axis whose range is known only from data.
inline constexpr std::int64_t unbounded = std::int64_t{1} << 50;

/// A stage as scheduling sees it: one loop nest with at most one reduction.
///
///     for axes:
///       totals = combiner(sources for reduce_axes if where)
///       results[axes] = values
///
/// A scatter instead combines `sources` into `results[scatter_index]`. Expressions read other nests
/// through `Op::Load`, at indices that are proved or checked to be in range.
struct Nest {
  std::string name;
  SourceLocation location;
  std::vector<ir::BufferPtr> results;

  // What it computes.
  std::vector<Axis> axes;
  std::vector<Axis> reduce_axes;
  std::shared_ptr<const ir::Combiner> combiner;
  std::vector<Expr> sources;
  Expr where = true;
  std::vector<Expr> totals;
  std::vector<Expr> values;
  std::optional<std::vector<Expr>> scatter_index;
  std::optional<NestId>
      fill;  ///< Of a scatter: the nest that gives its results their initial values.
  /// Of a scan: the axis along which `values` read the nest's own earlier results.
  std::optional<std::size_t> scan_axis;
  /// Of an extern stage, which has no loops.
  std::optional<ir::CallHost> host_call;
  /// The nest runs only in calls where this holds.
  Expr condition = true;
  /// It is part of a scatter or an extern stage, so it is computed whole and stored as it is.
  bool pinned = false;

  // How.
  std::vector<Relation> relations;
  std::vector<Loop> loops;  ///< Outermost first.
  std::optional<Site> site;
  std::vector<StorageDimension> layout;  ///< Empty for row-major.
  std::int64_t row_padding = 0;
  /// On a GPU, where a nest with a site is kept. Lowering decides if the schedule has not.
  std::optional<ir::Buffer::Kind> scope;
  bool is_double_buffered = false;

  bool reduces() const { return combiner != nullptr && !scatter_index; }
  bool is_output() const;
  bool is_shared() const { return scope == ir::Buffer::Kind::Shared; }
  bool is_tensorized() const {
    return !loops.empty() && loops.back().kind == ir::LoopKind::Fragment;
  }
  /// Whether it stores zeros where its region sticks out of its shape.
  bool pads_with_zeros() const { return is_shared() && !combiner && !scan_axis; }
  bool writes(const ir::BufferPtr& buffer) const;
  /// Whether the steps that are not pure must stay in their order.
  bool keeps_order() const { return scan_axis || (combiner && !combiner->commutative); }
  /// Whether `values` is more than `totals`.
  bool has_epilogue() const { return !ir::same(values, totals); }
  /// Whether some axis has a range that only a reader's loops know.
  bool is_unbounded() const;

  std::vector<Expr> axis_variables() const { return {axes.begin(), axes.end()}; }
  /// The position of the loop over `axis`, if there is one.
  std::optional<std::size_t> loop_of(const Expr& axis) const;
  /// The positions of the loops that `axis` has become, in order.
  std::vector<std::size_t> loops_from(const Expr& axis) const;
  /// How many loops are outside the accumulators. Inside are only reduce loops and a tile, so the
  /// accumulators have a constant size. For a nest that does not reduce, all loops.
  std::size_t accumulator_level() const;
  /// `wanted`, or with a suffix if an axis of this nest has that name.
  std::string fresh_axis_name(const std::string& wanted) const;

  /// Gives it the plain loops: the axes in order, then the reduce axes.
  void reset_loops();
  /// Makes it row-major, in the memory that its site implies.
  void reset_storage();
  /// Makes it a reduction of `new_sources`, with fresh `totals`.
  void set_reduction(std::shared_ptr<const ir::Combiner> new_combiner,
                     std::vector<Expr> new_sources);
  void clear_reduction();

  /// Every expression of the definition, the bounds of reduce axes included.
  std::vector<Expr> expressions() const;
  void transform(const std::function<Expr(const Expr&)>& f);
};

}  // namespace texc::schedule
