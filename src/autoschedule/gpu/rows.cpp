#include "autoschedule/gpu/rows.h"

#include <algorithm>
#include <cmath>

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// One thread reads a shorter row from a sector or two.
constexpr std::int64_t shortest_shared_row = 12;

/// With symbolic sizes, fewer rows than this get a version of their own, as do shorter ones.
constexpr std::int64_t few = 64;
/// Such a version is scheduled as if the other extent were this long.
constexpr std::int64_t many = 1 << 22;

}  // namespace

bool reduces_along_rows(const AccessAnalysis& analysis) {
  if (analysis.dimensions.empty() || analysis.dimensions.back().role != Role::Reduce) return false;
  const auto volume = [&](const Access& read) {
    return analysis.points([&](std::size_t d) { return read.moves(d); });
  };
  const auto largest = std::ranges::max_element(analysis.reads, {}, volume);
  const double results = result_count(analysis);
  if (analysis.points() / results < shortest_shared_row) return false;
  if (largest == analysis.reads.end() || results == 1) return true;

  std::optional<std::size_t> nearest;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (largest->moves(d) && (!nearest || largest->strides[d] < largest->strides[*nearest]))
      nearest = d;
  }
  return !nearest || !analysis.is_pure(*nearest);
}

std::int64_t threads_per_row(const ScheduleBuilder& builder, double rows, double vectors_per_row) {
  const std::int64_t most = power_of_two_for(vectors_per_row, default_block_size);
  const double wanted =
      std::max({static_cast<double>(Gpu::warp), vectors_per_row / steps_worth_a_thread,
                threads_to_fill(builder) / rows});
  return power_of_two_for(wanted, most);
}

RowLoops share_row(ScheduleBuilder& builder, const AccessAnalysis& analysis, Role role,
                   std::int64_t threads, std::int64_t lanes) {
  auto [loop, vector] = flatten(builder, dimensions_of(analysis, role), lanes, "column");
  const LoopId thread = split_off(builder, loop, threads, "thread");
  builder.apply<bind_loop>(thread, LoopKind::ThreadX);
  const double length =
      analysis.points([&](std::size_t d) { return analysis.dimensions[d].role == role; });
  return {loop, joined({{thread}, vector}),
          std::ceil(length / static_cast<double>(lanes * threads))};
}

void finish_row(ScheduleBuilder& builder, NestId id, const Loops& outside, RowLoops row,
                bool is_fixed) {
  const Nest& nest = builder.plan()[id];
  const std::int64_t unrolled = is_fixed && row.step_count <= 2 * loads_in_flight
                                    ? std::llround(row.step_count)
                                    : loads_in_flight;
  Loops order = split_off_tile(builder, row.steps, unrolled, LoopKind::Unrolled);
  // The thread goes outside its steps, unless it must meet the others after each.
  const auto place = nest.keeps_order() ? order.end() : order.begin();
  order.insert(place, row.inside.front());
  order.insert(order.end(), row.inside.begin() + 1, row.inside.end());

  if (nest.reduces() && !outside.empty() &&
      needs_reduction_blocks(nest, is_fixed, row.step_count)) {
    const LoopId steps = split_off(builder, row.steps, steps_per_block / unrolled, "in_block");
    builder.reorder(joined({{row.steps}, outside, {steps}, order}));
  } else {
    builder.reorder(joined({outside, {row.steps}, order}));
  }
}

void propose_row_variants(ScheduleBuilder& builder, const Nest& reduction) {
  const auto propose = [&](const Expr& small, const Expr& large, const std::string& reason) {
    if (is_const(small) || builder.is_variant()) return;
    Substitution guesses;
    for (const auto& [extent, product] : {std::pair(large, many), std::pair(small, few / 4)}) {
      const std::vector<Expr> sizes = collect({extent}, Op::Var);
      for (const Expr& size : sizes) {
        guesses[size] = make_index(std::llround(
            std::pow(static_cast<double>(product), 1 / static_cast<double>(sizes.size()))));
      }
    }
    builder.variants.push_back({small < few, std::move(guesses), reduction.name + reason});
  };
  const Expr rows = exact_points(reduction.axes);
  const Expr length = exact_points(reduction.reduce_axes);
  if (!is_const(length)) propose(rows, length, " may have few results.");
  propose(length, rows, " may reduce few elements to each.");
}

}  // namespace texc::autoschedule
