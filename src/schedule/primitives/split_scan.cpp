// Each step of a scan waits for the one before. Cut into parts, it has work for many lanes and
// threads, at the price of reading its operands twice. In parts of 100, the scan
// `Z[i] = Z[i - 1] + X[i]` becomes
//
//     Z_totals[p] = sum(X[p * 100 + w], axis=w)
//     Z_starts[p] = Z_starts[p - 1] + Z_totals[p - 1]
//     Z[p * 100 + w] = select(w > 0, Z[p * 100 + w - 1], Z_starts[p]) + X[p * 100 + w]

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The scan's values with `f(result's number, earlier)` in place of each `earlier`, which is
/// `select(has_earlier, the result a step before, identity)`.
std::vector<Expr> with_earlier(const Nest& scan,
                               const std::function<Expr(std::size_t, const Expr&)>& f) {
  Rewriter replace([&](const Expr& e) {
    if (e->op != Op::Select) return e;
    const std::optional<std::size_t> which = scan.result_read_by(e->operands[1]);
    return which ? f(*which, e) : e;
  });
  std::vector<Expr> values = scan.values;
  for (Expr& value : values) value = replace(value);
  return values;
}

/// Adds the nests that find what comes before each part, and returns that.
std::vector<Expr> add_starts(Plan& plan, NestId id, const Axis& part, const Axis& within) {
  const Nest scan = plan[id];
  const std::size_t d = scan.scan_axis().value();
  std::shared_ptr<const Combiner> combiner = std::get<Scan>(scan.kind).combiner;
  std::vector<Expr> terms = Substituter({{scan.axes[d], part * within.hi() + within}})(
      with_earlier(scan, [&](std::size_t i, const Expr&) { return combiner->identity[i]; }));
  // Running sums are kept in float64, and so their starts are.
  if (combiner->kind == ReducerKind::Sum && terms.front().dtype() == Float32) {
    combiner = instantiate(sum.definition(), {Float64});
    terms = {cast(terms.front(), Float64)};
  }

  // The last part may be short, and its total is not needed.
  Nest totals;
  totals.axes = scan.axes;
  totals.axes[d] = Axis(part, part.lo(), simplify(maximum(part.hi() - 1, 0)));
  totals.reduce_axes = {within};
  totals.set_reduction(combiner, terms);
  totals.values = totals.accumulators;
  const NestId totals_id = add_producer(plan, id, scan.name + "_totals", std::move(totals));

  Nest shape;
  shape.kind = Scan{d, combiner};
  shape.axes = scan.axes;
  shape.axes[d] = part;
  shape.values = combiner->identity;
  const NestId starts_id = add_producer(plan, id, scan.name + "_starts", shape);
  Nest& starts = plan[starts_id];
  std::vector<Expr> before = starts.axis_variables();
  before[d] = before[d] - 1;
  starts.values = (*combiner)(loads_at(starts, before, Mark::Guarded),
                              loads_at(plan[totals_id], before, Mark::Guarded));
  for (std::size_t i = 0; i < starts.values.size(); ++i)
    starts.values[i] = select(starts.axes[d] > 0, starts.values[i], combiner->identity[i]);
  starts.is_pinned = true;
  plan.redefined(starts_id);
  return loads_at(starts, shape.axis_variables());
}

}  // namespace

std::string obstacle_to_splitting_scan(const Nest& nest) {
  if (!nest.is<Scan>()) return "it is not a whole scan";
  if (std::string obstacle = obstacle_to_sharing_scan(nest); !obstacle.empty()) return obstacle;
  return nest.storage.layout.empty() ? obstacle_to_sharing_work(nest) : "it has a layout";
}

void split_scan(Plan& plan, NestId id, std::int64_t steps) {
  if (const std::string obstacle = obstacle_to_splitting_scan(plan[id]); !obstacle.empty())
    fail("cannot split the scan {}: {}", plan[id].name, obstacle);
  Nest& nest = plan[id];
  const std::size_t d = nest.scan_axis().value();
  const Axis along = nest.axes[d];
  const Axis part =
      new_axis(nest, name_of(along) + "_part", floordiv(along.hi() + (steps - 1), steps));
  const Axis within = new_axis(nest, name_of(along) + "_within", make_index(steps));
  const std::vector<Expr> starts = add_starts(plan, id, part, within);

  nest.values = with_earlier(nest, [&](std::size_t i, const Expr& earlier) {
    return select(within > 0, earlier->operands[1], cast(starts[i], earlier.dtype()));
  });
  nest.where = along < along.hi();
  auto& scan = std::get<Scan>(nest.kind);
  scan.index = nest.axis_variables();
  scan.axis = d + 1;
  nest.transform(Substituter({{along, part * steps + within}}));
  nest.axes[d] = within;
  nest.axes.insert(nest.axes.begin() + static_cast<std::ptrdiff_t>(d), part);
  nest.is_pinned = true;
  nest.reset_loops();
  plan.redefined(id);
}

namespace {

const Definition<split_scan> split_scan_directive({
    .name = "split_scan",
    .parameters = {"scan", "steps"},
    .example = "split_scan Z 4096",
    .summary = "Cuts a scan into parts of `steps`, which can run side by side.",
});

}  // namespace
}  // namespace texc::schedule
