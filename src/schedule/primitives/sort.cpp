// Turns a scatter inside out: once its updates are sorted by the row that they go to, each element
// is a reduction over a run of them, in their original order.
//
//     S[ids[e], c] += X[e, c]
//
// becomes
//
//     S_rows[e] = ids[e]
//     S_order, S_starts = the values of e in order of their rows, and the start of each row's run
//     S[r, c] = initial[r, c] + sum(X[S_order[u], c], axis=u: S_starts[r]..S_starts[r + 1])

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/interval.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/guarded.h"
#include "schedule/import/access_checks.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The sort packs a row and an update's number into one `int64`.
constexpr std::int64_t max_packed_key = std::int64_t{1} << 55;

/// Whether dimension `d` is indexed by an axis that runs through all of it, and has no say in where
/// else an update goes. A *row* is all the other dimensions.
bool is_column(const Nest& scatter, std::size_t d) {
  const std::vector<Expr> index = scatter.written_index();
  const int which = position(scatter.axis_variables(), index[d]);
  if (which < 0) return false;
  const Axis& axis = scatter.axes[which];
  return is_const(axis.lo(), 0) && provably_equal(axis.hi(), scatter.results[0]->shape[d]) &&
         !uses(scatter.where, axis) &&
         std::ranges::count_if(index, [&](const Expr& e) { return uses(e, axis); }) == 1;
}

/// What a scatter gives to sort.
struct Keys {
  std::vector<bool> columns;
  std::vector<Axis> domain;  ///< The axes whose points are sorted.
  Expr rows = make_index(1);
  Expr updates = make_index(1);

  explicit Keys(const Nest& scatter) {
    const std::vector<Expr>& shape = scatter.results.front()->shape;
    std::vector<Expr> column_axes;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      columns.push_back(is_column(scatter, d));
      if (columns.back()) column_axes.push_back(scatter.written_index()[d]);
      rows = simplify(rows * (columns.back() ? make_index(1) : shape[d]));
    }
    for (const Axis& axis : scatter.all_axes()) {
      if (position(column_axes, axis) >= 0) continue;
      domain.push_back(axis);
      updates = simplify(updates * steps_of(axis));
    }
  }

  Expr fit() const { return rows < floordiv(make_index(max_packed_key), maximum(updates, 1)); }
};

class Sorter {
 public:
  Sorter(Plan& plan, NestId id) : plan_(plan), id_(id), scatter_(plan[id]), keys_(scatter_) {}

  void run() {
    require(keys_.fit(), scatter_.name + " has too many rows and updates to sort: {} and {}",
            {keys_.rows, keys_.updates}, plan_.preconditions);
    Nest sort;
    const BufferPtr keys = add_keys();
    sort.results = {add_indices("_order", keys_.updates), add_indices("_spare", keys_.updates),
                    add_indices("_starts", simplify(keys_.rows + 1))};
    sort.name = sort.results.front()->name;
    sort.location = SourceScope::current();
    sort.is_pinned = true;
    sort.kind = Extern{{SortUpdates{}, {keys, sort.results[0], sort.results[1], sort.results[2]}}};
    gather(sort.results[0], sort.results[2]);
    plan_.add(std::move(sort), id_);
    plan_.redefined(id_);
  }

 private:
  const std::vector<Expr>& shape() const { return scatter_.results.front()->shape; }

  BufferPtr add_indices(const std::string& suffix, const Expr& count) {
    return plan_.add_buffer(scatter_.name + suffix, Int64, {count}, Buffer::Kind::Scratch);
  }

  Expr row_of(const std::vector<Expr>& index) const {
    Expr row = make_index(0);
    for (std::size_t d = 0; d < index.size(); ++d) {
      if (!keys_.columns[d]) row = row * shape()[d] + index[d];
    }
    return simplify(row);
  }

  /// Each update's row. Those that do not count go past the last.
  BufferPtr add_keys() {
    Nest keys;
    Substitution shifted;
    for (const Axis& old : keys_.domain) {
      keys.axes.push_back(axis(steps_of(old), name_of(old)));
      shifted[old] = old.lo() + keys.axes.back();
    }
    std::vector<Expr> counts;
    for (std::size_t d = 0; d < shape().size(); ++d) {
      if (keys_.columns[d]) counts.push_back(shape()[d] > 0);
    }
    counts.push_back(under_guard(scatter_.where));
    const Expr row = under_guard(row_of(scatter_.written_index()));
    keys.values = {simplify(substitute(select(conjunction(counts), row, keys_.rows), shifted))};
    BufferPtr buffer = plan_.add_scratch(scatter_.name + "_rows", Int64, keys.axes);
    keys.results = {buffer};
    keys.name = buffer->name;
    keys.location = SourceScope::current();
    keys.reset_loops();
    plan_.add(std::move(keys), id_);
    return buffer;
  }

  void gather(const BufferPtr& order, const BufferPtr& starts) {
    const Nest fill = plan_[scatter_.fill().value()];
    plan_.remove(scatter_.fill().value());
    const Expr row = row_of(fill.axis_variables());
    const Axis update(make_variable("update", Variable::Kind::Axis), make_load(starts, {row}),
                      make_load(starts, {simplify(row + 1)}));

    Substitution values;
    Expr rest = make_load(order, {update});
    for (std::size_t i = keys_.domain.size(); i-- > 0;) {
      const std::vector<Expr> operands{rest, steps_of(keys_.domain[i])};
      values[keys_.domain[i]] =
          keys_.domain[i].lo() + (i == 0 ? rest : make(Op::Mod, Int64, operands, Mark::Natural));
      rest = make(Op::FloorDiv, Int64, operands, Mark::Natural);
    }
    for (std::size_t d = 0; d < shape().size(); ++d) {
      if (keys_.columns[d]) values[scatter_.written_index()[d]] = fill.axes[d];
    }

    scatter_.is_pinned = false;
    scatter_.axes = fill.axes;
    scatter_.reduce_axes = {update};
    scatter_.where = true;
    // A scatter never uses its reducer's identity, so nothing here may rely on that.
    std::vector<Expr> sources = Substituter(values)(scatter_.operands);
    std::vector<Expr> initial = fill.values;
    sources.emplace_back(true);
    initial.emplace_back(true);
    scatter_.set_reduction(with_presence(*scatter_.combiner), std::move(sources));
    scatter_.values = (*scatter_.combiner)(initial, scatter_.accumulators);
    scatter_.values.pop_back();
    scatter_.reset_loops();
  }

  Plan& plan_;
  NestId id_;
  Nest& scatter_;
  Keys keys_;
};

}  // namespace

std::string obstacle_to_sorting(const Nest& nest) {
  if (!nest.is<Scatter>()) return "it is not a scatter";
  if (nest.is_in_step) return "it is part of a recurrence";
  for (const Axis& axis : nest.reduce_axes) {
    if (!has_fixed_range(axis)) return fmt::format("the range of {} varies", name_of(axis));
  }
  if (std::string obstacle = obstacle_to_rewriting(nest); !obstacle.empty()) return obstacle;
  if (is_const(simplify(Keys(nest).fit()), 0)) return "its rows times its updates reach 2^55";
  return "";
}

void sort_updates(Plan& plan, NestId id) {
  if (const std::string obstacle = obstacle_to_sorting(plan[id]); !obstacle.empty())
    fail("cannot sort {}: {}", plan[id].name, obstacle);
  Sorter(plan, id).run();
}

namespace {

const Definition<sort_updates> sort_directive({
    .name = "sort",
    .parameters = {"scatter"},
    .example = "sort S",
    .summary = "On a GPU, sorts a scatter's updates by where they go, which makes it a reduction.",
});

}  // namespace

}  // namespace texc::schedule
