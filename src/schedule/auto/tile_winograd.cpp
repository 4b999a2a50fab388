// Winograd's form is a batch of matrix products between three transforms: of the data, of the
// weights and of the results. Each transform makes four times as much as a plain convolution would
// touch, so as much as can be is made just before it is used.

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "schedule/auto/loop_lists.h"
#include "schedule/auto/packing.h"
#include "schedule/auto/save_multiplications.h"
#include "schedule/primitives/winograd.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// A block has about this many tiles, to repay its pass over all the weights.
constexpr std::int64_t block_tiles = 28;
constexpr std::int64_t least_block_tiles = 4;  ///< If only the results are made by blocks.
/// Fewer accumulators would wait for each other.
constexpr std::int64_t least_accumulators = 10;
constexpr std::int64_t max_rows = 12;
constexpr std::int64_t max_symbolic_rows = 8;  ///< Each needs a register for its address.
constexpr std::int64_t plain_rows = 4;
constexpr std::int64_t unrolled_depth = 4;

/// A *tile* is the results that share their multiplications: two along each window. Blocks of tiles
/// cut one axis, and have all of the later ones.
struct Blocks {
  std::size_t cut;
  std::int64_t length = 1;  ///< In tiles.
  std::int64_t tiles = 1;
  double count = 1;  ///< With each symbolic size at its least.
};

class WinogradTiler {
 public:
  WinogradTiler(Draft& draft, NestId id, const std::vector<Expr>& windows)
      : draft_(draft),
        plan_(draft.plan()),
        windows_(windows),
        results_(id),
        stages_(plan_, id),
        terms_(loops_of(plan_[stages_.products].axes | std::views::take(windows.size()))),
        lanes_(draft.target().vector_bytes /
               static_cast<std::int64_t>(size_of(plan_[stages_.products].results.front()->dtype))) {
    for (const Loop& loop : plan_[id].loops)
      rows_.push_back(plan_[id].axes[position(plan_[id].axis_variables(), loop.axis)]);
    columns_ = rows_.back();
    rows_.pop_back();
    is_exact_ = is_fixed(columns_);
    for (const Axis& axis : rows_) is_exact_ &= is_fixed(axis) || side(axis) == 1;
  }

  /// Where there is more data than weights, a thread takes a block of it through all three steps.
  /// Otherwise the threads share each step, an image at a time.
  void run() {
    Blocks blocks = blocks_of(block_tiles);
    const double all_tiles = blocks.count * static_cast<double>(blocks.tiles);
    const bool is_by_rows =
        is_exact_ && all_tiles >= draft_.points({columns_}) && shares_out_evenly(blocks.count);
    choose_panel(is_by_rows ? static_cast<double>(blocks.tiles) : all_tiles);
    if (!is_by_rows) blocks = blocks_of(least_block_tiles);

    Loops outer = tile_results(blocks);
    std::string site;
    if (!is_by_rows && !is_fixed(rows_.front()) && side(rows_.front()) == 1 && outer.size() > 1) {
      site = plan_[results_].name + "." + outer.front();
      outer.erase(outer.begin());
    }
    if (const std::string task = share_out(results_, outer); is_by_rows) site = task;
    for (const NestId id : {stages_.products, stages_.data}) {
      if (!site.empty()) draft_.add("compute_at {} {}", plan_[id].name, site);
      // Rows that are a line longer keep the terms out of each other's cache sets.
      draft_.add("pad {} {}", plan_[id].name, cache_line * lanes_ / draft_.target().vector_bytes);
    }
    tile_data(!is_by_rows);
    tile_weights(tile_products(!is_by_rows));
    tile_plain_form();
    tile_size(stages_.data_size, false);
    tile_size(stages_.weight_size, true);
  }

 private:
  std::int64_t side(const Axis& axis) const { return position(windows_, axis) >= 0 ? 2 : 1; }
  std::int64_t tiles(const Axis& axis) { return ceil_div(draft_.estimate(axis.hi()), side(axis)); }
  std::int64_t least_tiles(const Axis& axis) { return is_fixed(axis) ? tiles(axis) : 1; }
  static bool is_fixed(const Axis& axis) { return is_const(axis.hi()); }

  /// The least blocks that have about `wanted` tiles.
  Blocks blocks_of(std::int64_t wanted) {
    Blocks blocks{rows_.size() - 1};
    const auto is_taken_whole = [&](std::size_t i) {
      return is_fixed(rows_[i]) ? blocks.tiles * tiles(rows_[i]) < 2 * wanted
                                : side(rows_[i - 1]) > 1;
    };
    while (blocks.cut > 0 && is_taken_whole(blocks.cut)) blocks.tiles *= tiles(rows_[blocks.cut--]);
    const std::int64_t along = least_tiles(rows_[blocks.cut]);
    blocks.length =
        ceil_div(along, std::max<std::int64_t>(along / ceil_div(wanted, blocks.tiles), 1));
    blocks.tiles *= blocks.length;
    blocks.count = static_cast<double>(ceil_div(along, blocks.length));
    for (const Axis& axis : rows_ | std::views::take(blocks.cut))
      blocks.count *= static_cast<double>(least_tiles(axis));
    return blocks;
  }

  bool shares_out_evenly(double tasks) const {
    const double threads = draft_.target().threads;
    return std::ceil(tasks / threads) * threads <= 1.15 * tasks;
  }

  /// The register tile of the products that wastes least at the edges of `rows` tiles.
  void choose_panel(double rows) {
    const double columns = draft_.points({columns_});
    const std::int64_t registers = draft_.target().vector_registers;
    const std::int64_t most_rows = is_exact_ ? max_rows : max_symbolic_rows;
    double least = std::numeric_limits<double>::infinity();
    for (const std::int64_t vectors : {2, 4, 1}) {
      for (std::int64_t height = std::min((registers - vectors - 2) / vectors, most_rows);
           height > 1; --height) {
        const auto step =
            static_cast<double>(std::max({height * vectors, height + vectors, least_accumulators}));
        const double time = std::ceil(rows / static_cast<double>(height)) *
                            std::ceil(columns / static_cast<double>(vectors * lanes_)) * (step + 1);
        if (time >= least) continue;
        least = time;
        height_ = height;
        width_ = vectors * lanes_;
        if (!is_exact_) return;
      }
    }
  }

  std::pair<std::string, std::string> split(NestId id, const std::string& loop, std::int64_t factor,
                                            const char* outer, const char* inner) {
    return draft_.split(id, loop, factor, loop + outer, loop + inner);
  }

  /// Orders the loops, with the unrolled ones and the vector innermost.
  void arrange(NestId id, const Loops& serial, const Loops& unrolled, const std::string& vector) {
    draft_.reorder(id, joined({serial, unrolled, {vector}}));
    for (const std::string& loop : unrolled) draft_.add("unroll {}.{}", plan_[id].name, loop);
    draft_.add("vectorize {}.{}", plan_[id].name, vector);
    draft_.finish(id);
  }

  std::string share_out(NestId id, const Loops& loops) {
    const std::string task = plan_[id].name + "." + draft_.fuse(id, loops, "task");
    draft_.add("parallel {}", task);
    return task;
  }

  /// Returns the loops over blocks.
  Loops tile_results(const Blocks& blocks) {
    Loops outer;
    Loops inner;
    Loops unrolled;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      std::string loop = name_of(rows_[i]);
      if (side(rows_[i]) > 1) {
        auto [pair, within] = split(results_, loop, 2, "_pair", "_unrolled");
        loop = std::move(pair);
        unrolled.push_back(std::move(within));
      }
      if (i == blocks.cut && blocks.length > 1) {
        const auto [block, within] = split(results_, loop, blocks.length, "_block", "_in");
        outer.push_back(block);
        inner.push_back(within);
      } else {
        (i <= blocks.cut ? outer : inner).push_back(loop);
      }
    }
    const auto [tile, lane] = split(results_, name_of(columns_), lanes_, "_tile", "_lane");
    arrange(results_, joined({outer, inner, {tile}}), unrolled, lane);
    return outer;
  }

  void tile_data(bool is_parallel) {
    Loops serial = loops_of(plan_[stages_.data].axes | std::views::drop(terms_.size()));
    const auto [tile, lane] = split(stages_.data, serial.back(), lanes_, "_tile", "_lane");
    serial.back() = tile;
    arrange(stages_.data, serial, terms_, lane);
    serial.resize(std::max<std::size_t>(serial.size() - 2, 1));
    if (is_parallel) share_out(stages_.data, serial);
  }

  /// Returns the loop over panels, if each thread can make its own.
  std::string tile_products(bool is_parallel) {
    const Nest& nest = plan_[stages_.products];
    Loops depth = loops_of(nest.reduce_axes);
    Loops unrolled;
    if (const Axis& last = nest.reduce_axes.back();
        is_fixed(last) && last.hi()->value % unrolled_depth == 0) {
      const auto [tile, within] =
          split(stages_.products, depth.back(), unrolled_depth, "_tile", "_unrolled");
      depth.back() = tile;
      unrolled.push_back(within);
    }
    const auto [tile, row] =
        split(stages_.products, draft_.fuse(stages_.products, loops_of(rows_), "row"), height_,
              "_tile", "_unrolled");
    const auto [panel, lane] =
        split(stages_.products, name_of(columns_), width_, "_panel", "_lane");
    unrolled.push_back(row);

    const double panels = std::ceil(draft_.points({columns_}) / static_cast<double>(width_));
    const bool is_by_panel =
        is_parallel && std::ranges::all_of(nest.axes, is_fixed) && shares_out_evenly(panels);
    const Loops tasks = is_by_panel ? joined({{panel}, terms_}) : joined({terms_, {panel}});
    draft_.explain("{} keeps {} tiles by {} of {} in registers.", nest.name, height_, width_,
                   name_of(columns_));
    arrange(stages_.products, joined({tasks, {tile}, depth}), unrolled, lane);
    if (is_by_panel) return share_out(stages_.products, {panel});
    if (is_parallel) share_out(stages_.products, tasks);
    return "";
  }

  void tile_weights(const std::string& site) {
    const Nest& nest = plan_[stages_.weights];
    Loops depth = loops_of(nest.axes | std::views::drop(terms_.size()));
    const std::string column = depth.back();
    depth.pop_back();
    draft_.add("layout {0} {1}/{2} {3} {1}%{2}", nest.name, column, width_,
               join(joined({terms_, depth}), " "));
    const auto [panel, within] = split(stages_.weights, column, width_, "_panel", "_in");
    const auto [vector, lane] = split(stages_.weights, within, lanes_, "_vector", "_lane");
    arrange(stages_.weights, joined({{panel}, depth, {vector}}), terms_, lane);
    if (site.empty()) {
      share_out(stages_.weights, {panel});
    } else {
      draft_.add("compute_at {} {}", nest.name, site);
    }
  }

  /// It seldom runs, so it has a small tile, which is quick to compile.
  void tile_plain_form() {
    const Nest& nest = plan_[stages_.plain];
    const Expr column = nest.axes.back();
    const std::vector<Expr> factors = nest.sources.front()->operands;
    Loops rows = loops_of(rows_);
    const auto [tile, row] = split(stages_.plain, rows.back(), plain_rows, "_tile", "_unrolled");
    const auto [panel, lane] = split(stages_.plain, name_of(column), lanes_, "_panel", "_lane");
    rows.back() = tile;
    arrange(stages_.plain, joined({{panel}, rows, loops_of(nest.reduce_axes)}), {row}, lane);
    const Expr& weight = factors[uses(factors[0], column) ? 0 : 1];
    draft_.finish(pack(draft_, Workspace::whole(plan_, stages_.plain),
                       {weight, column, lanes_, share_out(stages_.plain, {panel})}));
  }

  /// A sum of magnitudes, with its vectors along the last loop, or along all but the first.
  void tile_size(NestId id, bool runs_on) {
    Loops loops = loops_of(plan_[id].reduce_axes);
    const auto inner = runs_on ? loops.begin() + 1 : loops.end() - 1;
    const auto [tile, lane] =
        split(id, draft_.fuse(id, {inner, loops.end()}, "run"), 2 * lanes_, "_tile", "_lane");
    loops.erase(inner, loops.end());
    arrange(id, joined({loops, {tile}}), {}, lane);
    if (loops.size() > 1) loops.pop_back();
    share_out(id, loops);
  }

  Draft& draft_;
  const Plan& plan_;
  const std::vector<Expr>& windows_;
  NestId results_;
  WinogradStages stages_;
  Loops terms_;
  std::int64_t lanes_;
  std::vector<Axis> rows_;  ///< The results' axes, in the order of their loops, but for the last.
  Axis columns_{{}, {}, {}};
  bool is_exact_ = true;  ///< No extent is symbolic, but for that of a batch.
  std::int64_t height_ = 1;
  std::int64_t width_ = 1;
};

}  // namespace

void tile_winograd(Draft& draft, NestId id, const std::vector<Expr>& windows) {
  WinogradTiler(draft, id, windows).run();
}

}  // namespace texc::schedule
