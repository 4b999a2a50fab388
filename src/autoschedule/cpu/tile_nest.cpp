// Writes down the candidate that the search has chosen for a map, a reduction or a scan.

#include <algorithm>

#include "autoschedule/cpu/packing.h"
#include "autoschedule/cpu/rules.h"
#include "base/diagnostics.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A symbolic extent below this leaves a product too little to reuse.
constexpr std::int64_t skinny = 4;

void explain(ScheduleBuilder& builder, const Nest& nest, const Candidate& chosen) {
  const AccessAnalysis& analysis = *chosen.analysis;
  const Tiling& tiling = chosen.tiling;
  std::vector<std::string> sides;
  for (const std::size_t d : tiling.order) {
    if (tiling.cuts[d].tile > 1 && analysis.dimensions[d].role != Role::Reduce)
      sides.push_back(
          fmt::format("{} of {}", tiling.cuts[d].tile, name_of(analysis.dimensions[d].axis)));
  }
  if (tiling.reduces_lanes(analysis)) {
    builder.explain(
        "{} reduces along its contiguous axis, with a partial result in each of {} lanes.",
        nest.name, tiling.cuts[*tiling.vector].tile);
  } else if (sides.empty()) {
    if (!analysis.dimensions.empty())
      builder.explain("{} has no loop that gains from vectors.", nest.name);
  } else if (nest.reduces()) {
    builder.explain("{} keeps {} in registers.", nest.name, join(sides, " by "));
  } else {
    builder.explain("{} is written {} at a time.", nest.name, join(sides, " by "));
  }
}

/// Makes the parts of the reduction a nest of their own. Both nests are then searched afresh.
void factor(ScheduleBuilder& builder, RemainingLoops remaining, const Candidate& chosen) {
  const Dimension& outermost = chosen.analysis->dimensions[chosen.reduce_dimensions().front()];
  builder.explain("{} is a long reduction, so threads reduce parts of it.",
                  builder.plan()[remaining.nest].name);
  const std::string stem = stem_of(outermost.loops);
  const LoopId part = builder
                          .split(builder.fuse(outermost.loops, stem), chosen.tiling.part,
                                 stem + "_part", stem + "_within")
                          .outer;
  RemainingLoops parts = RemainingLoops::whole(builder.plan(), builder.rfactor(part, "_parts"));
  builder.reorder(plain_loops(builder.plan(), parts.nest));
  parts.may_factor = false;
  tile_nest(builder, parts);
  // The total may be factored again, as long as that makes it shorter.
  remaining.may_factor = outermost.is_fixed && chosen.tiling.part > 1;
  tile_nest(builder, remaining);
}

/// Asks for versions of the program for the small sizes at which this tile would be mostly empty.
void propose_variants(ScheduleBuilder& builder, const Nest& nest, const Candidate& chosen) {
  const AccessAnalysis& analysis = *chosen.analysis;
  // Each version would keep the weights in a form of its own.
  if (!nest.reduces() || nest.is_in_step || !chosen.tiling.vector ||
      chosen.tiling.reduces_lanes(analysis) || packs_constant(builder, chosen))
    return;
  const std::size_t v = *chosen.tiling.vector;
  std::vector<std::size_t> rows;
  std::size_t pure = 0;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (chosen.is_row(d)) rows.push_back(d);
    pure += analysis.is_pure(d) && !analysis.is_trivial(d) ? 1 : 0;
  }
  const auto propose = [&](std::size_t d, std::int64_t limit, Substitution guesses,
                           std::string_view reason) {
    const Expr& extent = analysis.dimensions[d].exact_extent;
    guesses[extent] = make_index(1);
    if (extent->op == Op::Var)
      builder.variants.push_back(
          {extent < limit, std::move(guesses),
           fmt::format("Where {} is so small, {} {}.", name_of(extent), nest.name, reason)});
  };
  if (rows.size() == 1) {
    for (const std::size_t d : {v, rows.front()}) propose(d, skinny, {}, "has little to reuse");
  }
  const Expr& length = analysis.dimensions.back().exact_extent;
  const auto is_transposed = [&](const Access& read) { return read.steps[v] == Step::Far; };
  if (pure == 1 && length->op == Op::Var && std::ranges::any_of(analysis.reads, is_transposed))
    propose(v, analysis.lanes, {{length, make_index(std::llround(analysis.points()))}},
            "does not fill a vector");
}

}  // namespace

void tile_nest(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  const Nest& nest = builder.plan()[remaining.nest];

  const Candidate chosen = search(builder, remaining, Purpose::Commit);
  if (chosen.tiling.part > 0) return factor(builder, remaining, chosen);

  explain(builder, nest, chosen);
  const double cycles_per_point =
      chosen.price.large * builder.target().threads / chosen.analysis->points();
  feed_operands(builder, remaining, chosen,
                write_loops(builder, *chosen.analysis, chosen.tiling, cycles_per_point));
  propose_variants(builder, nest, chosen);
}

}  // namespace texc::autoschedule
