#include "lower/nests/nest_builder.h"

#include <algorithm>
#include <ranges>

#include "base/diagnostics.h"
#include "base/match.h"
#include "ir/walk.h"
#include "lower/nests/accumulation.h"
#include "lower/nests/build_prefetches.h"
#include "lower/nests/shared_scan.h"
#include "lower/nests/tuples.h"
#include "lower/nests/wide_totals.h"
#include "schedule/cost.h"
#include "schedule/steps.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// An epilogue that would unroll to more instructions than this runs as a loop over a copy of the
/// accumulators. The copy costs little beside such an epilogue, and its code would be slow to
/// compile.
constexpr std::int64_t max_unrolled_epilogue = 100;

/// What a step of a recurrence adds to a sum on tensor cores, if that is all its epilogue does. The
/// totals start as that, and so need no registers beside the state's.
Expr start_of_totals(const Nest& nest) {
  if (!nest.is_tensorized() || !nest.is_in_step || nest.values.size() != 1) return {};
  const Expr& value = nest.values.front();
  const Expr& total = nest.accumulators.front();
  const bool adds = value->op == Op::Add && value->operands[0].same_as(total);
  return adds && !uses(value->operands[1], total) ? value->operands[1] : Expr();
}

class NestBuilder {
 public:
  NestBuilder(const LoopNest& loops, const StorageMap& storage, bool may_fork,
              const ThreadBlock* threads, const AttachedNests& attached)
      : loops_(loops),
        nest_(loops.definition),
        storage_(storage),
        threads_(threads),
        attached_(attached),
        level_(nest_.accumulator_level()),
        depth_(nest_.loops.size()),
        in_storage_([&](const Expr& e) { return e->op == Op::Load ? storage.place(e) : e; }),
        may_fork_(may_fork),
        fork_(std::ranges::find(nest_.loops, LoopKind::Parallel, &Loop::kind) -
              nest_.loops.begin()) {}

  BuiltNest build() {
    Block allocations;
    Walk outer{.own_work = true,
               .pure_guards = true,
               .other_guards = !nest_.reduces(),
               .may_overhang = storage_.has_room_for_overhang(nest_)};
    std::size_t built = level_;  // The loops from here in are in `body`.
    const auto elementwise = [&] { return block_of(Store{results(), stored(nest_.values)}); };
    Block body = match(
        nest_.kind, [&](const Map&) { return elementwise(); },
        [&](const Reduce&) { return reduction(allocations); },
        [&](const Scan&) {
          const std::optional<RunningSums> sums = running_sums_of(nest_);
          if (!sums && !binds_ordered_loop(nest_)) return elementwise();
          built = std::ranges::find(nest_.loops, Role::Ordered, &Loop::role) - nest_.loops.begin();
          return binds_ordered_loop(nest_) ? shared_scan().build(built, allocations)
                                           : scan(sums.value(), built, outer, allocations);
        },
        [&](const Scatter&) {
          return block_of(
              Store{results(), stored(nest_.operands), nest_.combiner, binds_ordered_loop(nest_)});
        },
        [&](const Order& order) {
          built = depth_ - 2;
          return block_of(sort_row(order));
        },
        [](const Recurrence&) -> Block { bug("a recurrence is built as a stage"); },
        [](const Extern&) -> Block { bug("an extern stage has no loops"); });
    return {std::move(allocations), finish(outer, wrap(0, built, outer, std::move(body)))};
  }

  BuiltNest build(const StepContents& contents) {
    const Walk all{.own_work = true, .pure_guards = true, .other_guards = true};
    const std::size_t first = first_time_loop(nest_);
    const auto allocate = [&](Block& block) {
      for (const BufferPtr& buffer : contents.buffers) {
        Allocate state{buffer};
        for (const auto& [result, initial] : loops_.initial_states) {
          if (storage_.buffer(result) == buffer) state.initial = initial;
        }
        block.insert(block.begin(), state);
      }
    };
    Block body;
    for (std::size_t i = last_time_loop(nest_) + 1; i-- > 0;) {
      append(body, contents.after(i, may_fork_ && i < fork_));
      body = wrap(i, i + 1, all, std::move(body));
      if (i == first) allocate(body);
    }
    return {{}, finish(all, std::move(body))};
  }

 private:
  /// Which parts of the nest a run of loops has. A tile of accumulators is walked several times.
  struct Walk {
    bool own_work = false;  ///< The reduce loops, the attached nests and the prefetches.
    bool lanes = false;     ///< The vector loop, even if it is a reduce loop.
    bool pure_guards = false;
    bool other_guards = false;
    bool may_overhang = false;  ///< A last vector may be stored past the edge.
    bool rolled = false;        ///< Unrolled loops become serial ones.
  };

  std::vector<Expr> stored(std::vector<Expr> list) {
    for (Expr& e : list) e = in_storage_(e);
    return list;
  }

  static Block only_if(const Expr& condition, Block body) {
    if (is_const(condition, 1)) return body;
    return block_of(If{condition, If::Kind::Plain, std::move(body)});
  }

  Block finish(const Walk& walk, Block loops) {
    return only_if(threads_ != nullptr ? threads_->is_needed(nest_) : true,
                   guard(0, walk, std::move(loops)));
  }

  SortRow sort_row(const Order& order) {
    const auto start_of = [&](const BufferPtr& buffer) {
      std::vector<Expr> index = loops_.element;
      index.back() = make_index(0);
      return in_storage_(make_load(buffer, std::move(index)));
    };
    return {start_of(buffer_of(nest_.operands.front())),
            nest_.reduce_axes.front().hi(),
            start_of(nest_.results[0]),
            start_of(nest_.results[1]),
            nest_.axes.back().hi(),
            order.is_descending};
  }

  std::vector<Expr> results() {
    std::vector<Expr> loads;
    for (const BufferPtr& result : nest_.results)
      loads.push_back(make_load(result, loops_.element));
    return stored(std::move(loads));
  }

  /// `body` under the guards that lie inside `depth` loops: those that read data, or else the rest.
  Block guard(std::size_t depth, const Walk& walk, Block body, bool on_data = false) {
    const LoopKind innermost = depth > 0 ? nest_.loops[depth - 1].kind : LoopKind::Serial;
    for (const LoopNest::Guard& g : std::views::reverse(loops_.guards)) {
      const bool is_data = reads_data(g.condition);
      if (g.depth != depth || is_data != on_data ||
          !(g.is_pure ? walk.pure_guards : walk.other_guards))
        continue;
      If::Kind kind = is_tile(innermost) && !is_data ? If::Kind::Edge : If::Kind::Plain;
      if (innermost == LoopKind::Vector && g.is_upper_edge && walk.may_overhang)
        kind = If::Kind::Overhang;
      body = block_of(If{in_storage_(g.condition), kind, std::move(body)});
    }
    return body;
  }

  /// `body` inside the loops `from..to`.
  Block wrap(std::size_t from, std::size_t to, const Walk& walk, Block body) {
    if (to == depth_) body = guard(depth_, walk, std::move(body), /*on_data=*/true);
    for (std::size_t i = to; i-- > from;) {
      const Loop& loop = nest_.loops[i];
      const LoopNest::Level& level = loops_.levels[i];
      const bool is_vector = loop.kind == LoopKind::Vector;
      if (loop.role == Role::Reduce && !walk.own_work && !(walk.lanes && is_vector)) continue;

      Block inside;
      if (walk.own_work && !is_vector) {
        inside = attached_(i, may_fork_ && i < fork_);
        append(inside, build_prefetches(loops_, i, storage_));
      }
      append(inside, std::move(body));
      body.assign(level.inside.begin(), level.inside.end());
      append(body, guard(i + 1, walk, std::move(inside)));

      LoopKind kind = loop.kind;
      if (kind == LoopKind::Parallel && !(may_fork_ && i == fork_)) kind = LoopKind::Serial;
      if (kind == LoopKind::Unrolled && walk.rolled) kind = LoopKind::Serial;
      Block steps = is_thread(kind)
                        ? threads_->map_to_threads(level.range, kind, std::move(body))
                        : block_of(For{level.range, level.range.lo(), level.range.hi(), kind,
                                       std::move(body), true, nest_.is<Recurrence>()});
      body = {};
      for (const Let& let : level.before)
        body.emplace_back(Let{let.variable, in_storage_(let.value)});
      append(body, std::move(steps));
    }
    return body;
  }

  /// Registers for each of `values`, over the tile's pure loops and, with `lanes`, the vector loop.
  std::vector<Expr> declare_tile(const std::string& suffix, const std::vector<Expr>& values,
                                 Block& block, bool lanes = false) const {
    return declare_tile(level_, suffix, values, block, lanes);
  }

  /// The same for the tile within the outermost `from` loops.
  std::vector<Expr> declare_tile(std::size_t from, const std::string& suffix,
                                 const std::vector<Expr>& values, Block& block,
                                 bool lanes = false) const {
    std::vector<Expr> indices;
    std::vector<Expr> shape;
    for (std::size_t i = from; i < depth_; ++i) {
      const Loop& loop = nest_.loops[i];
      if (loop.role != Role::Pure && !(lanes && loop.kind == LoopKind::Vector)) continue;
      indices.push_back(loops_.levels[i].range);
      shape.push_back(make_index(std::max<std::int64_t>(loops_.levels[i].range.hi()->value, 0)));
    }
    return declare_tuple(nest_.name + "." + suffix, values, Buffer::Kind::Register, shape, indices,
                         block);
  }

  /// Memory for each of `values` at each element of the region, but only once along `without`.
  std::vector<Expr> declare_region(const std::string& suffix, const std::vector<Expr>& values,
                                   Block& outside,
                                   std::optional<std::size_t> without = std::nullopt) const {
    std::vector<Expr> offsets;
    std::vector<Expr> shape;
    for (std::size_t d = 0; d < loops_.point.size(); ++d) {
      if (d == without) continue;
      offsets.push_back(loops_.point[d] - loops_.region.base[d]);
      shape.push_back(loops_.region.capacity[d]);
    }
    return declare_tuple(nest_.name + "." + suffix, values,
                         nest_.storage.scope.value_or(Buffer::Kind::Scratch), shape, offsets,
                         outside);
  }

  /// The loops from `first` in, which is the outermost along the scan. The running totals stay in
  /// registers if all the other loops there are a tile's.
  Block scan(const RunningSums& sums, std::size_t first, Walk& walk, Block& outside) {
    const bool is_one_tile =
        std::all_of(nest_.loops.begin() + static_cast<std::ptrdiff_t>(first), nest_.loops.end(),
                    [](const Loop& loop) { return loop.role != Role::Pure || is_tile(loop.kind); });
    walk.may_overhang &= is_one_tile;
    Block block;
    const std::vector<Expr> totals =
        is_one_tile ? declare_tile(first, "total", sums.terms, block)
                    : declare_region("total", sums.terms, outside, nest_.scan_axis());
    Store step{results(), {}};
    std::vector<Expr> updated;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const Expr earlier = make_load(buffer_of(totals[i]), totals[i]->operands,
                                     is_one_tile ? Mark::Unmarked : Mark::Guarded);
      updated.push_back(select(sums.has_earlier, earlier, in_storage_(sums.starts[i])) +
                        in_storage_(sums.terms[i]));
      step.values.push_back(cast(updated.back(), nest_.values[i].dtype()));
    }
    step.targets.insert(step.targets.end(), totals.begin(), totals.end());
    step.values.insert(step.values.end(), updated.begin(), updated.end());
    append(block, wrap(first, depth_, walk, block_of(std::move(step))));
    return block;
  }

  SharedScan shared_scan() {
    return {loops_, *threads_, std::ref(in_storage_),
            [this](std::size_t from, std::size_t to, SharedScan::Walk walk, Block body) {
              const bool has_guards = walk != SharedScan::Walk::Bare;
              return wrap(from, to,
                          {.own_work = walk == SharedScan::Walk::Producing,
                           .pure_guards = has_guards,
                           .other_guards = has_guards},
                          std::move(body));
            }};
  }

  Block over_tile(const Walk& walk, Store store) {
    return wrap(level_, depth_, walk, block_of(std::move(store)));
  }

  /// Leaves in the returned registers the reduction over the loops inside the accumulators.
  std::vector<Expr> accumulate(Block& block) {
    const Accumulation held(loops_, threads_ != nullptr);
    const bool per_lane = held.of_lanes != nullptr;
    const bool is_restated = held.of_steps != nest_.combiner;
    const char* name = is_restated ? "winner" : "total";
    const std::vector<Expr> running =
        declare_tile(per_lane ? "lanes" : name, held.operands, block, per_lane);
    append(block, start_.defined()
                      ? over_tile({.pure_guards = true}, {running, stored({start_})})
                      : over_tile({.lanes = per_lane}, {running, held.of_steps->identity}));

    const Walk all{.own_work = true,
                   .pure_guards = !loops_.may_accumulate_past_edges,
                   .other_guards = true,
                   .may_overhang = true};
    // Where order matters, threads must combine what they have before they go on.
    const std::size_t combined_at = nest_.combiner->commutative ? level_ : first_shared_loop();
    Block steps =
        combined_at == level_
            ? over_tile(all, {running, stored(held.operands), held.of_steps})
            : wrap(level_, combined_at, all, step_of_all_threads(combined_at, all, running));
    append(block, guard(level_, {.other_guards = true}, std::move(steps)));

    std::vector<Expr> totals = running;
    if (per_lane) {
      totals = declare_tile(name, held.operands, block);
      append(block, over_tile({}, {totals, held.of_lanes->identity}));
      append(block, over_tile({.lanes = true}, {totals, running, held.of_lanes}));
    }
    if (is_restated) {
      Substituter of_winner(ir::bind(held.of_steps->earlier, totals));
      totals = declare_tile("total", nest_.accumulators, block);
      append(block, over_tile({}, {totals, of_winner(stored(held.accumulators))}));
    }
    if (combined_at == level_) append(block, combine_threads(level_, totals));
    return totals;
  }

  /// The reduce loop that is bound to threads, or else the first inside the accumulators.
  std::size_t first_shared_loop() const {
    for (std::size_t i = level_; i < depth_; ++i) {
      if (is_thread(nest_.loops[i].kind)) return i;
    }
    return level_;
  }

  Block combine_threads(std::size_t from, const std::vector<Expr>& totals) {
    if (threads_ == nullptr) return {};
    return threads_->combine(nest_, totals,
                             [&](Block body) { return wrap(from, depth_, {}, std::move(body)); });
  }

  /// Adds to `running` the reduction over the loops from `from` on, the first of which is bound.
  Block step_of_all_threads(std::size_t from, const Walk& all, const std::vector<Expr>& running) {
    Block block;
    const std::vector<Expr> step = declare_tile("step", nest_.accumulators, block);
    const auto add = [&](const Walk& walk, Store store) {
      append(block, wrap(from, depth_, walk, block_of(std::move(store))));
    };
    add({}, {step, nest_.combiner->identity});
    add(all, {step, stored(nest_.operands), nest_.combiner});
    append(block, combine_threads(from, step));
    add({}, {running, step, nest_.combiner});
    return block;
  }

  bool stores_lane_by_lane() {
    if (level_ == depth_ || nest_.loops.back().kind != LoopKind::Vector ||
        nest_.loops.back().role != Role::Pure)
      return false;
    return !uses(results().front()->operands.back(), loops_.levels.back().range);
  }

  Block epilogue(std::vector<Expr> totals) {
    std::int64_t instructions = instruction_count(nest_.values);
    if (stores_lane_by_lane()) instructions += 2 * loops_.levels.back().range.hi()->value;
    std::int64_t copies = 1;
    for (std::size_t i = level_; i < depth_; ++i) {
      const Loop& loop = nest_.loops[i];
      if (loop.role == Role::Pure && loop.kind == LoopKind::Unrolled)
        copies *= loops_.levels[i].range.hi()->value;
    }
    Block block;
    const bool rolled =
        threads_ == nullptr && copies > 1 && instructions * copies > max_unrolled_epilogue;
    if (rolled) {
      std::vector<Expr> copy = declare_tile("tile", nest_.accumulators, block);
      append(block, over_tile({}, {copy, totals}));
      totals = std::move(copy);
    }
    const Walk walk{.pure_guards = true,
                    .may_overhang = storage_.has_room_for_overhang(nest_),
                    .rolled = rolled};
    append(block, over_tile(walk, {results(),
                                   Substituter(ir::bind(nest_.accumulators, totals))(stored(
                                       start_.defined() ? nest_.accumulators : nest_.values))}));
    return block;
  }

  /// What is inside the loops outside the accumulators. Buffers that outlast those go in `outside`.
  Block reduction(Block& outside) {
    Block block;
    const std::vector<Expr> totals = accumulate(block);
    append(block, only_if(threads_ != nullptr ? threads_->is_first(nest_) : true,
                          end_block(totals, outside)));
    return block;
  }

  /// Whether a thread meets no other tile between one reduction block and the next.
  bool has_one_tile_in_all_blocks() const {
    bool in_blocks = false;
    for (std::size_t i = 0; i < level_; ++i) {
      const Loop& loop = nest_.loops[i];
      in_blocks |= loop.role == Role::Reduce;
      if (in_blocks && loop.role == Role::Pure && !is_thread(loop.kind) &&
          !is_const(loops_.levels[i].range.hi(), 1))
        return false;
    }
    return true;
  }

  /// The totals of the reduction blocks so far are kept in `float64`.
  Block end_wide_block(const std::vector<Expr>& totals, const Expr& is_first, const Expr& is_last,
                       Block& outside) {
    const auto as = [](DType dtype, std::vector<Expr> values) {
      for (Expr& value : values) value = cast(value, dtype);
      return values;
    };
    const std::vector<Expr> latest = as(Float64, totals);
    const std::vector<Expr> so_far = declare_region("so_far", latest, outside);
    std::vector<Expr> sums = latest;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = so_far[i] + latest[i];
    const Walk walk{.pure_guards = true};
    Block finish = only_if(!is_first, over_tile(walk, {totals, as(Float32, sums)}));
    append(finish, epilogue(totals));
    const If keep{is_first, If::Kind::Plain, over_tile(walk, {so_far, latest}),
                  over_tile(walk, {so_far, sums})};
    return block_of(If{is_last, If::Kind::Plain, std::move(finish), block_of(keep)});
  }

  /// Combines `totals` with those of the reduction blocks before, if there are such. The last block
  /// runs the epilogue.
  Block end_block(const std::vector<Expr>& totals, Block& outside) {
    Expr is_first = true;
    Expr is_last = true;
    for (std::size_t i = 0; i < level_; ++i) {
      if (nest_.loops[i].role != Role::Reduce) continue;
      const Axis& block = loops_.levels[i].range;
      is_first = conjunction({is_first, block == block.lo()});
      is_last = conjunction({is_last, block == block.hi() - 1});
    }
    if (is_const(is_first)) return epilogue(totals);
    if (threads_ == nullptr && needs_wide_blocks(loops_))
      return end_wide_block(totals, is_first, is_last, outside);

    Block block;
    std::vector<Expr> earlier = results();
    const bool fits_results = std::ranges::equal(earlier, totals, {}, &Expr::dtype, &Expr::dtype);
    const bool stays_in_registers = nest_.is_shared() && has_one_tile_in_all_blocks();
    if (stays_in_registers) {
      earlier = declare_tile("so_far", nest_.accumulators, outside);
    } else if (!fits_results) {
      earlier = declare_region("so_far", nest_.accumulators, outside);
    }
    block.emplace_back(If{!is_first, If::Kind::Plain,
                          over_tile({.pure_guards = true, .may_overhang = true},
                                    {totals, (*nest_.combiner)(earlier, totals)})});
    if (nest_.has_epilogue() || stays_in_registers) {
      block.emplace_back(If{is_last, If::Kind::Plain, epilogue(totals),
                            over_tile({.pure_guards = true}, {earlier, totals})});
    } else {
      append(block, epilogue(totals));
    }
    return block;
  }

  const LoopNest& loops_;
  const Nest& nest_;
  const StorageMap& storage_;
  const ThreadBlock* threads_;
  const AttachedNests& attached_;
  std::size_t level_;  ///< How many loops are outside the accumulators.
  std::size_t depth_;  ///< How many loops there are.
  Rewriter in_storage_;
  bool may_fork_;
  std::size_t fork_;  ///< The position of the first parallel loop.
  Expr start_ = start_of_totals(nest_);
};

}  // namespace

BuiltNest build_nest(const LoopNest& loops, const StorageMap& storage, bool may_fork,
                     const ThreadBlock* threads, const AttachedNests& attached) {
  return NestBuilder(loops, storage, may_fork, threads, attached).build();
}

BuiltNest build_steps(const LoopNest& loops, const StorageMap& storage, bool may_fork,
                      const ThreadBlock* threads, const StepContents& contents) {
  return NestBuilder(loops, storage, may_fork, threads, contents.before).build(contents);
}

}  // namespace texc::lowering
