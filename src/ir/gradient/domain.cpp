#include "ir/gradient/domain.h"

#include "ir/interval.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {

bool is_fixed(const Expr& e) {
  return (e->is_index || is_const(e)) && !e->reads_memory && !e->reduces &&
         free_variables(e).empty();
}

Substituter append_copies(Domain& domain, const Domain& axes) {
  Substitution renamed;
  for (const Axis& old : axes) {
    domain.push_back(
        reduce_axis(substitute(old.lo(), renamed), substitute(old.hi(), renamed), name_of(old)));
    renamed[old] = domain.back();
  }
  return Substituter(std::move(renamed));
}

Stage with_distinct_axes(const Stage& stage) {
  // The results of one tuple reduction keep sharing their axes.
  ExprMap<Reduction> done;
  Rewriter rename([&](const Expr& e) {
    if (e->op != Op::Reduce) return e;
    const Reduction old = Reduction::of(e);
    const auto [entry, is_new] = done.try_emplace(old.result(0), Reduction{old.combiner});
    Reduction& now = entry->second;
    if (is_new) {
      Substituter renamed = append_copies(now.axes, old.axes);
      now.sources = renamed(old.sources);
      now.where = renamed(old.where);
    }
    return now.result(static_cast<std::size_t>(e->value));
  });
  return map_expressions(stage, std::ref(rename));
}

std::optional<Table> table_for(const Expr& e, const Domain& domain) {
  Table table;
  for (const Axis& old : domain) {
    // Even an unused axis counts: where it is empty, `e` may read out of range.
    if (!is_rectangular(old)) return std::nullopt;
    if (!uses(e, old)) continue;
    table.axes.push_back(axis(steps_of(old), name_of(old)));
    table.into_axes[old] = simplify(table.axes.back() + old.lo());
    table.index.push_back(simplify(old - old.lo()));
  }
  return table;
}

Expr stored(const Expr& e, const Domain& domain, const Expr& guard, const std::string& name) {
  if (e->op == Op::Read || is_const(e)) return e;
  const Expr value = is_const(guard, 1) ? e : select(guard, e, constant(0, e.dtype()));
  const std::optional<Table> table = table_for(value, domain);
  if (!table) return e;
  return compute(table->axes, substitute(value, table->into_axes), name)(table->index);
}

}  // namespace texc::ir
