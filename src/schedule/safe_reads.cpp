#include "schedule/safe_reads.h"

#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/guarded.h"

namespace texc::schedule {

using namespace ir;

std::vector<Axis> ranges_of(const Plan& plan, const BufferPtr& buffer) {
  const std::optional<NestId> producer = plan.producer(buffer);
  return producer && !plan[*producer].is_pinned ? plan[*producer].axes : axes_of(buffer->shape);
}

Expr with_safe_reads(const Plan& plan, const std::vector<Axis>& axes, const Expr& value) {
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : axes) scope.assume_range(axis, axis.lo(), axis.hi());
  return rewrite(value, [&](const Expr& e) {
    if (e->op != Op::Load || e->needs_guard) return e;
    const std::vector<Axis> whole = ranges_of(plan, buffer_of(e));
    std::vector<Expr> in_range;
    for (std::size_t d = 0; d < whole.size(); ++d)
      in_range.insert(in_range.end(),
                      {whole[d].lo() <= e->operands[d], e->operands[d] < whole[d].hi()});
    const Expr is_inside = simplifier(conjunction(in_range));
    return is_const(is_inside, 1) ? e : zero_unless(is_inside, e);
  });
}

Expr without_guards(const Plan& plan, const std::vector<Axis>& axes, const Expr& e) {
  const Expr unguarded = rewrite(e, [](const Expr& x) {
    return x->op == Op::Load ? make_load(buffer_of(x), x->operands) : x;
  });
  return with_safe_reads(plan, axes, unguarded);
}

}  // namespace texc::schedule
