#include "schedule/nest.h"

#include <algorithm>

#include "base/unique_names.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"

namespace texc::schedule {

using namespace ir;

std::vector<Axis> Nest::all_axes() const {
  std::vector<Axis> all = axes;
  all.insert(all.end(), reduce_axes.begin(), reduce_axes.end());
  return all;
}

bool Nest::is_output() const {
  return std::ranges::any_of(
      results, [](const BufferPtr& result) { return result->kind == Buffer::Kind::Argument; });
}

bool Nest::writes(const BufferPtr& buffer) const {
  return std::ranges::find(results, buffer) != results.end();
}

std::optional<std::size_t> Nest::result_read_by(const Expr& e) const {
  if (e->op != Op::Load) return std::nullopt;
  const auto found = std::ranges::find(results, buffer_of(e));
  if (found == results.end()) return std::nullopt;
  return static_cast<std::size_t>(found - results.begin());
}

bool Nest::is_warp_tile() const { return std::ranges::any_of(loops, is_of_warp, &Loop::kind); }

bool Nest::is_open() const {
  return std::ranges::any_of(axes, [](const Axis& axis) { return range_of(axis) == Range::Open; });
}

std::optional<std::size_t> Nest::scan_axis() const {
  return is<Scan>() ? std::optional(std::get<Scan>(kind).axis) : std::nullopt;
}

std::optional<std::size_t> Nest::unbroken_axis() const {
  if (is<Recurrence>()) return 0;
  return is<Order>() ? std::optional(axes.size() - 1) : scan_axis();
}

std::optional<NestId> Nest::fill() const {
  return is<Scatter>() ? std::optional(std::get<Scatter>(kind).fill) : std::nullopt;
}

std::vector<Expr> Nest::written_index() const {
  if (const auto* scan = std::get_if<Scan>(&kind); scan != nullptr && !scan->index.empty())
    return scan->index;
  std::vector<Expr> index = is<Scatter>() ? std::get<Scatter>(kind).index : axis_variables();
  if (is<Recurrence>() && std::get<Recurrence>(kind).is_backward)
    index.front() = axes.front().hi() - 1 - index.front();
  return index;
}

std::optional<std::size_t> Nest::loop_of(const Expr& axis) const {
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (loops[i].axis.same_as(axis)) return i;
  }
  return std::nullopt;
}

std::vector<std::size_t> Nest::loops_from(const Expr& axis) const {
  ExprSet derived{axis};
  for (const Relation& relation : relations) {
    if (const auto* split = std::get_if<Split>(&relation)) {
      if (derived.contains(split->parent)) derived.insert({split->outer, split->inner});
    } else if (const auto& fuse = std::get<Fuse>(relation);
               derived.contains(fuse.outer) || derived.contains(fuse.inner)) {
      derived.insert(fuse.fused);
    }
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (derived.contains(loops[i].axis)) positions.push_back(i);
  }
  return positions;
}

std::size_t Nest::accumulator_level() const {
  std::size_t level = loops.size();
  if (!reduces()) return level;
  while (level > 0 && (loops[level - 1].role == Role::Reduce || is_tile(loops[level - 1].kind)))
    --level;
  for (std::size_t first = level; first < loops.size(); ++first) {
    if (loops[first].role == Role::Reduce || is_of_warp(loops[first].kind)) return first;
  }
  return level;
}

std::string Nest::fresh_axis_name(const std::string& wanted) const {
  UniqueNames names;
  for (const Axis& axis : axes) names.claim(name_of(axis));
  for (const Axis& axis : reduce_axes) names.claim(name_of(axis));
  for (const Loop& loop : loops) {
    if (!names.taken(name_of(loop.axis))) names.claim(name_of(loop.axis));
  }
  return names.claim(wanted);
}

void Nest::reset_loops() {
  relations.clear();
  early_starts.clear();
  loops.clear();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    loops.push_back({axes[i], unbroken_axis() == i ? Role::Ordered : Role::Pure});
  }
  for (const Axis& axis : reduce_axes) {
    loops.push_back({axis, is<Scatter>() || is<Order>() ? Role::Ordered : Role::Reduce});
  }
}

void Nest::set_reduction(std::shared_ptr<const Combiner> new_combiner,
                         std::vector<Expr> new_operands) {
  kind = Reduce{};
  combiner = std::move(new_combiner);
  operands = std::move(new_operands);
  accumulators.clear();
  for (const Expr& operand : operands) {
    accumulators.push_back(make_variable("total", Variable::Kind::Value, operand->type));
  }
}

void Nest::clear_reduction() {
  set_reduction(nullptr, {});
  kind = Map{};
  reduce_axes.clear();
  std::erase_if(early_starts, [&](const EarlyStart& start) {
    return position(axis_variables(), start.axis) < 0;
  });
  where = true;
}

std::vector<Expr> Nest::expressions() const {
  std::vector<Expr> all;
  for (const Axis& axis : reduce_axes) all.insert(all.end(), {axis.lo(), axis.hi()});
  all.push_back(where);
  if (const auto* scatter = std::get_if<Scatter>(&kind))
    all.insert(all.end(), scatter->index.begin(), scatter->index.end());
  all.insert(all.end(), operands.begin(), operands.end());
  all.insert(all.end(), values.begin(), values.end());
  return all;
}

void Nest::transform(const std::function<Expr(const Expr&)>& f) {
  for (Axis& axis : reduce_axes) axis = Axis(axis, f(axis.lo()), f(axis.hi()));
  where = f(where);
  if (auto* scatter = std::get_if<Scatter>(&kind))
    std::ranges::transform(scatter->index, scatter->index.begin(), f);
  if (auto* scan = std::get_if<Scan>(&kind))
    std::ranges::transform(scan->index, scan->index.begin(), f);
  std::ranges::transform(operands, operands.begin(), f);
  std::ranges::transform(values, values.begin(), f);
}

}  // namespace texc::schedule
