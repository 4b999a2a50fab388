#include <algorithm>
#include <cmath>
#include <limits>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "schedule/auto/packing.h"
#include "schedule/auto/register_tile.h"
#include "schedule/auto/rules.h"
#include "schedule/auto/tile_cost.h"
#include "schedule/auto/weights.h"
#include "schedule/axis_ranges.h"
#include "schedule/selection.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// A round is this many bytes deep, so that a tile's rows stay in L1 while panels pass by. Up to
/// half as much again is not worth a second round.
constexpr std::int64_t round_bytes = 2048;
/// An operand that is read in place, a row of it per step, is read this many rows at a time. The
/// hardware prefetches about so many streams.
constexpr std::int64_t streamed_rows = 8;
/// A tall tile takes more at a time. Past this, the hardware loses track of them.
constexpr double most_streams = 40;
/// The hardware's prefetching reaches full speed in runs as long as this.
constexpr double long_run_bytes = 16 << 10;
/// The most values that one accumulator sums before its total is set aside, for accuracy.
constexpr std::int64_t longest_run = 512;
/// Within a round of this many steps, a selection can number them in 32 bits.
constexpr double longest_selection = 1 << 27;
/// With symbolic sizes, tasks have this many rows and at most this many columns: enough to repay
/// packing, yet few enough that modest sizes still make several tasks.
constexpr double usual_task_rows = 516;
constexpr double usual_task_columns = 64;
/// While weights pass by, a round's block of rows fills this share of the L2 cache. If there are
/// several rounds, it serves this many panels before the next takes its place.
constexpr double row_block_share = 0.55;
constexpr int panels_in_rounds = 4;
/// Panels whose source is fetched ahead take this much, so that both stay in L2 beside the rows.
constexpr double fetched_bytes = 128 << 10;
/// A prefetch and its address take some seven instructions, which so many vector updates hide.
constexpr double updates_per_prefetch = 24;
/// What it costs to fetch a panel, in tiles of rows, and to fetch a block of rows, in panels.
constexpr double tiles_per_fetched_panel = 2;
constexpr double panels_per_fetched_block = 0.05;
/// Cycles per byte to bring an operand from the shared cache, and to pack it.
constexpr double fetch_cycles = 0.04;
constexpr double pack_cycles = 0.1;
/// Cycles to start on a row of the results, before the hardware prefetches the rest.
constexpr double run_cycles = 150;
/// A tile that reuses its operands moves little between cores, so it repays a fork sooner.
constexpr double fork_cost_with_reuse = 0.67;
/// A symbolic extent below this gets a schedule of its own.
constexpr std::int64_t skinny = 4;
constexpr std::int64_t long_row = 1 << 22;

class ReductionTiler {
 public:
  ReductionTiler(Draft& draft, const Workspace& space)
      : draft_(draft),
        space_(space),
        nest_(draft.plan()[space.nest]),
        tile_(choose_register_tile(draft, space)),
        profile_(tile_.profile),
        tiling_(tile_.tiling) {
    for (const std::size_t d : tiling_.order) {
      if (profile_.is_trivial(d)) continue;
      if (!profile_.is_pure(d)) {
        depth_.push_back(d);
      } else {
        (tile_.is_row(d) ? rows_ : is_column(d) ? columns_ : batch_).push_back(d);
      }
    }
    const auto level = [&](std::size_t d) {
      return !profile_.is_pure(d) ? 3 : tile_.is_row(d) ? 1 : is_column(d) ? 2 : 0;
    };
    std::ranges::stable_sort(tiling_.order, {}, level);
    const double least_cycles = least_parallel_cycles * (rows_.empty() ? 1 : fork_cost_with_reuse);
    tiling_.is_parallel = space.may_fork && !nest_.is_unbounded() && tile_.cycles > least_cycles;
  }

  void run(bool may_factor) {
    unroll_depth(tile_);
    choose_rounds();
    choose_tasks();
    if (may_factor && wants_partial_results()) return factor();

    explain();
    const std::string block = write_tiling(draft_, space_.nest, profile_, tiling_);
    for (const std::size_t i : tile_.packed) pack_columns(profile_.reads[i], block);
    for (const Access& read : profile_.reads) consider_packing_rows(read);
    if (streams_rows() && steps_ > most_streams && has_large_columns()) fetch_next_rows(block);
    suggest_variants();
  }

 private:
  bool is_along_columns() const { return tiling_.vector && profile_.is_pure(*tiling_.vector); }

  bool is_column(std::size_t d) const {
    const auto stays = [&](const Access& read) {
      return !read.moves(*tiling_.vector) && !read.moves(d);
    };
    return d == tiling_.vector ||
           (is_along_columns() && std::ranges::any_of(profile_.reads, stays));
  }

  bool has_fixed_ranges() const { return std::ranges::all_of(nest_.reduce_axes, has_fixed_range); }

  double extent_of(const std::vector<std::size_t>& dimensions) const {
    return profile_.points([&](std::size_t d) { return std::ranges::count(dimensions, d) > 0; });
  }

  double tiles_of(const std::vector<std::size_t>& dimensions) const {
    double count = 1;
    for (const std::size_t d : dimensions) count *= static_cast<double>(tiling_.tiles(profile_, d));
    return count;
  }

  double tile_size(const std::vector<std::size_t>& dimensions) const {
    double size = 1;
    for (const std::size_t d : dimensions) size *= static_cast<double>(tiling_.cuts[d].tile);
    return size;
  }

  double element_bytes() const {
    return static_cast<double>(draft_.target().vector_bytes) / profile_.lanes;
  }

  /// Whether each step takes a column operand, read in place and hardly reused, to a far row.
  bool streams_rows() const {
    if (!is_along_columns() || !tile_.packed.empty() || depth_.empty() || tiles_of(rows_) > 3 ||
        tiles_of(columns_) < 2 || profile_.write.steps[*tiling_.vector] != Step::Next)
      return false;
    return std::ranges::any_of(profile_.reads,
                               [&](const Access& read) { return is_streamed(read); });
  }

  bool is_streamed(const Access& read) const {
    return read.steps[*tiling_.vector] == Step::Next && read.steps[depth_.back()] == Step::Far &&
           extent_of(depth_) > 4 * streamed_rows && !is_compact(read, profile_, draft_.target());
  }

  /// Whether a column operand comes from beyond the L2 cache.
  bool has_large_columns() const {
    return space_.may_fork &&
           extent_of(batch_) * extent_of(columns_) * extent_of(depth_) * element_bytes() >
               static_cast<double>(draft_.target().l2_bytes);
  }

  void choose_rounds() {
    steps_ = extent_of(depth_);
    if (depth_.empty() || !has_fixed_ranges() ||
        (nest_.keeps_order() && nest_.reduce_axes.size() > 1))
      return;
    const double each = tile_size(depth_);
    const double lanes = is_along_columns() || !tiling_.vector ? 1 : each;
    double wanted = longest_run * lanes;
    if (is_along_columns() && !rows_.empty()) wanted = round_bytes / element_bytes();
    // Each round would load and store lane by lane, so there are as few as the L2 cache allows.
    if (is_along_columns() && profile_.write.steps[*tiling_.vector] != Step::Next) {
      wanted = std::max(wanted, static_cast<double>(draft_.target().l2_bytes) / 3 /
                                    element_bytes() / tile_size(columns_));
    }
    if (streams_rows()) wanted = streamed_rows * std::max(tile_size(rows_) / 2, 1.0);
    const auto is_fixed = [&](std::size_t d) { return profile_.dimensions[d].is_fixed; };
    const bool is_sum = nest_.combiner->kind != ReducerKind::Min &&
                        nest_.combiner->kind != ReducerKind::Max && !nest_.keeps_order();
    if (!is_sum && rows_.empty() && !streams_rows()) {
      if (!selection_of(*nest_.combiner)) return;
      wanted = longest_selection;
    }
    if (std::ranges::all_of(depth_, is_fixed) && steps_ <= 1.5 * wanted) return;
    steps_ = each * tiling_.choose_blocks(profile_, depth_, wanted / each);
    // Axes of one step that come first stay first.
    for (std::size_t d = 0; d < depth_.front(); ++d) {
      if (!profile_.is_pure(d)) tiling_.cuts[d].block = 1;
    }
  }

  /// Whether packing would wait long for an operand from beyond the L2 cache, and the innermost
  /// loop has room to ask for it.
  bool fetches_ahead() const {
    const double updates =
        tile_size(rows_) * tile_size(columns_) * tile_size(depth_) / profile_.lanes;
    return tile_.packed.size() == 1 && depth_.size() == 1 && columns_.size() == 1 &&
           tiles_of(rows_) > 1 && updates >= updates_per_prefetch && has_large_columns();
  }

  /// Each panel passes over a block of rows that stays in L2, while the next one is fetched. Tasks
  /// get smaller than that only to share out evenly.
  void choose_tasks_by_panel(double threads) {
    const double rows = std::ceil(row_block_share * static_cast<double>(draft_.target().l2_bytes) /
                                  (steps_ * element_bytes() * tile_size(rows_)));
    tiling_.leading = tiling_.vector;
    tiling_.choose_blocks(profile_, batch_, 1);
    Tiling best = tiling_;
    double least = std::numeric_limits<double>::infinity();
    for (int parts = 1; parts <= threads; ++parts) {
      const double down = tiling_.choose_blocks(
          profile_, rows_, parts == 1 ? rows : std::ceil(std::min(rows, tiles_of(rows_)) / parts));
      for (int panels = steps_ < extent_of(depth_) ? panels_in_rounds : 1; panels >= 1; --panels) {
        const double across = tiling_.choose_blocks(profile_, columns_, panels);
        const double time = std::ceil(tiling_.tasks(profile_) / threads) *
                            (down + tiles_per_fetched_panel) * (across + panels_per_fetched_block);
        if (time >= least) continue;
        least = time;
        best = tiling_;
      }
    }
    tiling_ = best;
  }

  /// Tries numbers of column and row blocks for the least time until the last thread ends. A column
  /// block stays in L2, and is packed again for each block of rows.
  void choose_tasks() {
    const Target& target = draft_.target();
    const double threads = tiling_.is_parallel ? target.threads : 1;
    std::vector<std::size_t> pure = batch_;
    pure.insert(pure.end(), rows_.begin(), rows_.end());
    pure.insert(pure.end(), columns_.begin(), columns_.end());
    const double tile_cycles = tile_.cycles / tiles_of(pure);
    if (!is_along_columns() || rows_.empty() || streams_rows()) {
      // Rows that are streamed should be long; otherwise short tasks balance best.
      const double run_bytes =
          rows_.empty() ? long_run_bytes : tiles_of(rows_) * long_run_bytes / 4;
      const double wanted = streams_rows()
                                ? std::min(run_bytes / element_bytes() / tile_size(columns_),
                                           std::ceil(tiles_of(pure) / threads))
                                : least_parallel_cycles / 4 / tile_cycles;
      if (streams_rows())
        std::ranges::stable_partition(pure, [&](std::size_t d) { return !tile_.is_row(d); });
      if (tiling_.is_parallel || streams_rows()) tiling_.choose_blocks(profile_, pure, wanted);
      return;
    }

    if (streams_weights(draft_, tile_)) return choose_tasks_by_panel(threads);
    const double panel_bytes = tile_size(columns_) * steps_ * element_bytes();
    const double room = static_cast<double>(target.l2_bytes) / 2;
    const double most_columns =
        std::max((fetches_ahead() ? std::min(room / 2, fetched_bytes) : room) / panel_bytes, 1.0);
    const auto is_fixed = [&](std::size_t d) { return profile_.dimensions[d].is_fixed; };
    tiling_.choose_blocks(profile_, batch_, 1);
    if (!std::ranges::all_of(pure, is_fixed)) {
      tiling_.choose_blocks(
          profile_, columns_,
          std::min(most_columns, std::max(usual_task_columns / tile_size(columns_), 2.0)));
      if (tiling_.is_parallel)
        tiling_.choose_blocks(profile_, rows_, usual_task_rows / tile_size(rows_));
      return;
    }

    Tiling best = tiling_;
    double least = std::numeric_limits<double>::infinity();
    const double depth_bytes = extent_of(depth_) * element_bytes();
    for (auto columns = static_cast<std::int64_t>(std::min(most_columns, tiles_of(columns_)));
         columns >= 1; columns = columns * 4 / 5) {
      for (int parts = 1; parts <= 4 * threads; ++parts) {
        const double across =
            tiling_.choose_blocks(profile_, columns_, static_cast<double>(columns));
        const double down =
            tiling_.choose_blocks(profile_, rows_, std::ceil(tiles_of(rows_) / parts));
        const double task = across * down * tile_cycles +
                            down * tile_size(rows_) * (depth_bytes * fetch_cycles + run_cycles) +
                            across * tile_size(columns_) * depth_bytes *
                                (tile_.packed.empty() ? fetch_cycles : pack_cycles);
        // A thread that falls behind holds up the end by part of a task.
        const double time =
            (std::ceil(tiling_.tasks(profile_) / threads) + (threads > 1 ? 0.05 : 0)) * task;
        if (time >= least) continue;
        least = time;
        best = tiling_;
      }
    }
    tiling_ = best;
  }

  /// Whether threads that share out the columns would each read only a page or so of every row.
  bool has_short_runs() const {
    const double threads = draft_.target().threads;
    return batch_.empty() && extent_of(columns_) * element_bytes() < threads * long_run_bytes &&
           extent_of(depth_) >= 32 * steps_ * threads;
  }

  /// Where there are too few outputs to share out, or so many rounds that their sum would drift.
  bool wants_partial_results() const {
    if (!tiling_.is_parallel || depth_.empty() || !has_fixed_ranges()) return false;
    if (nest_.keeps_order() &&
        !profile_.dimensions[depth_.front()].axis.same_as(nest_.reduce_axes.front()))
      return false;
    const double rounds = extent_of(depth_) / steps_;
    const bool is_fixed = profile_.dimensions[depth_.front()].is_fixed;
    const double tasks = tiling_.tasks(profile_);
    const double threads = draft_.target().threads;
    const bool is_uneven =
        std::ceil(tasks / threads) * threads > 1.2 * tasks && !packs_weights(draft_, tile_);
    return rounds > longest_run || (is_uneven && (!is_fixed || extent_of(depth_) >= 256)) ||
           (streams_rows() && rows_.empty() && (!is_fixed || has_short_runs()));
  }

  void factor() {
    const std::size_t d = depth_.front();
    const Dimension& outermost = profile_.dimensions[d];
    // Parts are long beside the results that they leave, and short enough to be summed accurately.
    const double per_step = extent_of(depth_) / static_cast<double>(outermost.extent);
    const double lanes = is_along_columns() || !tiling_.vector ? 1 : tile_size(depth_);
    double steps = streams_rows() ? 32 * steps_ : longest_run * lanes;
    if (outermost.is_fixed) {
      const double parts =
          std::ceil(extent_of(depth_) / steps / draft_.target().threads) * draft_.target().threads;
      steps = extent_of(depth_) /
              (rows_.empty() ? parts : std::min(parts, 8.0 * draft_.target().threads));
    }
    const std::int64_t factor =
        round_up(static_cast<std::int64_t>(std::ceil(std::min(steps / per_step, 1e8))),
                 tiling_.cuts[d].tile);

    draft_.explain("{} is a long reduction, so threads reduce parts of it.", nest_.name);
    const std::string stem = join(outermost.loops, "_");
    const std::string loop = draft_.fuse(space_.nest, outermost.loops, stem);
    const auto [part, within] =
        draft_.split(space_.nest, loop, factor, stem + "_part", stem + "_within");
    const NestId partial =
        draft_.add_stage(fmt::format("rfactor {}.{}", nest_.name, part), nest_.name + "_parts");
    Workspace parts = Workspace::whole(draft_.plan(), partial);
    std::vector<std::string> plain;
    for (const Workspace::Part& axis : parts.axes) plain.push_back(axis.loop);
    for (const Axis& axis : draft_.plan()[partial].reduce_axes) plain.push_back(name_of(axis));
    draft_.reorder(partial, plain);
    ReductionTiler(draft_, parts).run(false);
    ReductionTiler(draft_, space_)
        .run(outermost.is_fixed && outermost.extent / factor > 8 * longest_run);
  }

  std::string describe(const std::vector<std::size_t>& dimensions) const {
    std::vector<std::string> parts;
    for (const std::size_t d : dimensions) {
      if (tiling_.cuts[d].tile > 1)
        parts.push_back(
            fmt::format("{} of {}", tiling_.cuts[d].tile, name_of(profile_.dimensions[d].axis)));
    }
    return join(parts, " by ");
  }

  void explain() const {
    if (!tiling_.vector)
      return draft_.explain("{} has no loop that gains from vectors.", nest_.name);
    if (!is_along_columns()) {
      return draft_.explain(
          "{} reduces along its contiguous axis, with a partial result in each of {} lanes.",
          nest_.name, tiling_.cuts[*tiling_.vector].tile);
    }
    std::vector<std::size_t> pure = tiling_.order;
    std::erase_if(pure, [&](std::size_t d) { return !profile_.is_pure(d); });
    draft_.explain("{} keeps {} in registers{}.", nest_.name, describe(pure),
                   rows_.empty() ? "" : ", so that each value loaded is used several times");
    if (streams_rows()) draft_.explain("It streams through {} rows at a time.", steps_);
  }

  /// In a group, an operand that all blocks read whole is packed outside them.
  void pack_columns(const Access& read, const std::string& block) {
    const Dimension& column = profile_.dimensions[*tiling_.vector];
    const std::optional<NestId> producer = draft_.plan().producer(buffer_of(read.load));
    const bool is_made_in_group = producer && draft_.plan()[*producer].site;
    if (draft_.is_constant(buffer_of(read.load)) && !is_made_in_group)
      return pack_weights(draft_, space_, tile_, read);
    std::string site = block.empty() ? space_.block_loop : block;
    if (space_.block_axis.defined() && !uses(read.load, space_.block_axis) && !is_made_in_group) {
      site = space_.batch_loop;
    }
    draft_.explain("{} is packed into panels that the tile reads straight through.",
                   buffer_of(read.load)->name);
    const NestId copy =
        pack(draft_, space_, {read.load, column.axis, tiling_.cuts[*tiling_.vector].tile, site});
    const std::vector<Expr>& sources = draft_.plan().loads(copy);
    if (block.empty() || site != block || !fetches_ahead() || sources.size() != 1 ||
        sources.front()->needs_guard)
      return;
    draft_.explain("What is packed next is fetched while these panels are in use.");
    draft_.add("prefetch {} {} 1", buffer_of(sources.front())->name, site);
  }

  void fetch_next_rows(const std::string& round) {
    for (const Access& read : profile_.reads) {
      const auto is_data = [](const Expr& index) { return index->reads_memory; };
      if (round.empty() || !is_streamed(read) || std::ranges::any_of(read.load->operands, is_data))
        continue;
      draft_.explain("The next rows of {} are fetched meanwhile.", buffer_of(read.load)->name);
      draft_.add("prefetch {} {} 1", buffer_of(read.load)->name, round);
    }
  }

  /// A row operand is read an element at a time, which is slow only if each is on a far cache line.
  void consider_packing_rows(const Access& read) {
    if (!is_along_columns() || read.moves(*tiling_.vector) || depth_.empty() || !space_.may_fork ||
        !has_fixed_ranges())
      return;
    if (read.strides[depth_.back()] <= 2 * cache_line || tiles_of(columns_) < 3 ||
        is_compact(read, profile_, draft_.target()))
      return;
    const auto is_rival = [&](const Expr& load) { return buffer_of(load) == buffer_of(read.load); };
    if (read.load->needs_guard ||
        std::ranges::count_if(draft_.plan().loads(space_.nest), is_rival) != 1)
      return;
    for (const std::size_t d : rows_) {
      const Dimension& row = profile_.dimensions[d];
      if (read.steps[d] != Step::Next || tiling_.cuts[d].tile == 1 || row.loops.size() > 1 ||
          position(read.load->operands, row.axis) < 0)
        continue;
      draft_.explain("{} is packed too, as each step would take it to another page.",
                     buffer_of(read.load)->name);
      pack(draft_, space_, {read.load, row.axis, tiling_.cuts[d].tile, ""});
      return;
    }
  }

  void suggest_variants() const {
    // Each version would keep the weights in a form of its own.
    if (packs_weights(draft_, tile_)) return;
    if (rows_.empty() && is_along_columns() && columns_.size() == 1 && batch_.empty() &&
        !depth_.empty()) {
      const Expr& extent = profile_.dimensions[columns_.front()].exact_extent;
      const Expr& depth = profile_.dimensions[depth_.back()].exact_extent;
      const auto is_transposed = [&](const Access& read) {
        return read.steps[columns_.front()] == Step::Far;
      };
      if (extent->op == Op::Var && depth->op == Op::Var &&
          std::ranges::any_of(profile_.reads, is_transposed)) {
        draft_.variants.push_back(
            {extent < profile_.lanes,
             {{extent, make_index(1)}, {depth, make_index(long_row)}},
             fmt::format("So few rows of {} do not fill a vector.", nest_.name)});
      }
    }
    if (rows_.size() != 1 || columns_.size() != 1 || !is_along_columns()) return;
    for (const std::size_t d : {columns_.front(), rows_.front()}) {
      const Expr& extent = profile_.dimensions[d].exact_extent;
      if (extent->op != Op::Var) continue;
      draft_.variants.push_back({extent < skinny,
                                 {{extent, make_index(1)}},
                                 fmt::format("With so small an {}, {} has little to reuse.",
                                             name_of(extent), nest_.name)});
    }
  }

  Draft& draft_;
  const Workspace& space_;
  const Nest& nest_;
  RegisterTile tile_;
  const Profile& profile_;
  Tiling& tiling_;
  std::vector<std::size_t> batch_;
  std::vector<std::size_t> rows_;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> depth_;
  double steps_ = 1;  ///< In a round.
};

}  // namespace

void tile_reduction(Draft& draft, const Workspace& space) {
  gather_samples(draft, space);
  ReductionTiler(draft, space).run(true);
}

}  // namespace texc::schedule
