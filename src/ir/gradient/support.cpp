#include "ir/gradient/support.h"

#include <algorithm>

#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {

Support support_at(const Support& support, const Domain& domain, const std::vector<Expr>& index,
                   const Domain& target, const std::vector<Expr>& facts) {
  // An axis is known from the element if it is one of the indices, but for a fixed offset.
  Substitution solved;
  Support conditions;
  for (std::size_t d = 0; d < index.size(); ++d) {
    const auto axis =
        std::ranges::find_if(domain, [&](const Axis& a) { return uses(index[d], a); });
    if (axis == domain.end() || !is_rectangular(*axis) || solved.contains(*axis)) continue;
    const Expr offset = simplify(index[d] - *axis);
    if (!is_fixed(offset)) continue;
    const Expr& value = solved[*axis] = simplify(target[d] - offset);
    if (is_const(offset, 0) && is_const(axis->lo(), 0) && axis->hi().same_as(target[d].hi()))
      continue;
    conditions.insert(conditions.end(), {axis->lo() <= value, value < axis->hi()});
  }

  bool has_dropped = false;
  for (const Expr& condition : support) {
    const auto is_solved = [&](const Expr& variable) { return solved.contains(variable); };
    // One that is dropped may have guarded the reads of a later one.
    if (condition->reduces || (has_dropped && condition->reads_memory) ||
        !std::ranges::all_of(free_variables(condition), is_solved)) {
      has_dropped = true;
    } else {
      conditions.push_back(substitute(condition, solved));
    }
  }
  if (conditions.empty()) return conditions;

  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Expr& fact : facts) scope.assume(fact);
  for (const Axis& axis : target) scope.assume_range(axis, axis.lo(), axis.hi());
  Support needed;
  for (const Expr& condition : conditions) {
    if (position(needed, condition) < 0 && !simplifier.proves(condition))
      needed.push_back(condition);
  }
  return needed;
}

Expr within_support(const Expr& read, const Support& support, const Domain& domain,
                    const std::string& name) {
  if (support.empty()) return read;
  const Tensor tensor = tensor_of(read);
  const Domain axes = axes_of(tensor.shape());
  const Support rows = support_at(support, domain, read->operands, axes);
  // What lies outside the domain's ranges is not read anyway.
  if (same(rows, support_at({}, domain, read->operands, axes))) return read;
  const Expr element =
      select(conjunction(rows), tensor(variables_of(axes)), constant(0, read.dtype()));
  return compute(axes, element, name)(read->operands);
}

}  // namespace texc::ir
