#include "schedule/nest.h"

#include <algorithm>

#include "base/unique_names.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

bool Nest::is_output() const {
  return std::ranges::any_of(
      results, [](const BufferPtr& result) { return result->kind == Buffer::Kind::Argument; });
}

bool Nest::writes(const BufferPtr& buffer) const {
  return std::ranges::find(results, buffer) != results.end();
}

bool Nest::is_unbounded() const {
  return std::ranges::any_of(axes, [](const Axis& axis) { return is_const(axis.hi(), unbounded); });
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
    if (loops[first].role == Role::Reduce) return first;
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
  loops.clear();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    loops.push_back({axes[i], scan_axis == i ? Role::Ordered : Role::Pure});
  }
  for (const Axis& axis : reduce_axes) {
    loops.push_back({axis, scatter_index ? Role::Ordered : Role::Reduce});
  }
}

void Nest::reset_storage() {
  layout.clear();
  row_padding = 0;
  scope.reset();
  is_double_buffered = false;
}

void Nest::set_reduction(std::shared_ptr<const Combiner> new_combiner,
                         std::vector<Expr> new_sources) {
  combiner = std::move(new_combiner);
  sources = std::move(new_sources);
  totals.clear();
  for (const Expr& source : sources) {
    totals.push_back(make_variable("total", Variable::Kind::Value, source->type));
  }
}

void Nest::clear_reduction() {
  set_reduction(nullptr, {});
  reduce_axes.clear();
  where = true;
}

std::vector<Expr> Nest::expressions() const {
  std::vector<Expr> all;
  for (const Axis& axis : reduce_axes) all.insert(all.end(), {axis.lo(), axis.hi()});
  all.push_back(where);
  if (scatter_index) all.insert(all.end(), scatter_index->begin(), scatter_index->end());
  all.insert(all.end(), sources.begin(), sources.end());
  all.insert(all.end(), values.begin(), values.end());
  return all;
}

void Nest::transform(const std::function<Expr(const Expr&)>& f) {
  for (Axis& axis : reduce_axes) axis = Axis(axis, f(axis.lo()), f(axis.hi()));
  where = f(where);
  if (scatter_index) std::ranges::transform(*scatter_index, scatter_index->begin(), f);
  std::ranges::transform(sources, sources.begin(), f);
  std::ranges::transform(values, values.begin(), f);
}

}  // namespace texc::schedule
