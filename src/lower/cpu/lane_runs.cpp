#include "lower/cpu/lane_runs.h"

#include <algorithm>

#include "ir/buffer.h"
#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/borders.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// The check of a remainder by the extent cannot fail, where that is positive.
Expr unchecked(const Expr& e) {
  const bool is_wrapped = e->op == Op::Bounded && e->operands[0]->op == Op::Mod &&
                          e->operands[0]->operands[1].same_as(e->operands[1]);
  return is_wrapped ? e->operands[0] : e;
}

/// The innermost clamp or wrap of the one term of `offset` that depends on the lane.
Expr border_in(const Expr& offset, const Expr& lane) {
  std::vector<Term> terms = Linear::of(offset).terms;
  std::erase_if(terms, [&](const Term& term) { return !uses(term.atom, lane); });
  if (terms.size() != 1 || terms.front().coefficient != 1) return {};
  const Expr& atom = terms.front().atom;
  const Expr e = unchecked(atom);
  const bool is_clamp = e->is_index && (e->op == Op::Min || e->op == Op::Max);
  if (!is_clamp && e->op != Op::Mod) return {};
  const bool is_first = uses(e->operands[0], lane);
  if (is_first == uses(e->operands[1], lane) || (!is_first && !is_clamp)) return {};
  const Expr& moving = e->operands[is_first ? 0 : 1];
  if (has_unit_stride(moving, lane)) return atom;
  return is_clamp ? border_in(moving, lane) : Expr();
}

/// `(start + lane) % period`, where both are less than a vector's length. Floats divide such
/// numbers exactly enough, and in far less code than integers, which go lane by lane.
Expr wrapped_often(const Expr& start, const Expr& lane, const Expr& period) {
  const Expr place = cast(cast(start + lane, Int32), Float32);
  const Expr length = cast(period, Float32);
  const Expr rest = place - floor((place + 0.5) / length) * length;
  return cast(make(Op::Cast, Int32, {rest}, Mark::InRange), Int64);
}

}  // namespace

Expr load_by_runs(const Expr& load, const Expr& lane, int lanes) {
  const Expr& offset = load->operands[0];
  const Expr border = offset->is_index ? border_in(offset, lane) : Expr();
  if (!border.defined()) return {};
  const auto load_with = [&](const Expr& index) {
    const auto replace = [&](const Expr& e) { return e.same_as(border) ? index : e; };
    return make_load(buffer_of(load), {simplify(rewrite(offset, replace))}, Mark::Guarded);
  };

  const Expr e = unchecked(border);
  if (e->op != Op::Mod) {
    const Expr& a = e->operands[0];
    const Expr& b = e->operands[1];
    return select(e->op == Op::Min ? a <= b : b <= a, load_with(a), load_with(b));
  }
  const Expr& period = e->operands[1];
  if (is_const(period) && period->value < lanes) return {};
  const Expr first = substitute(e->operands[0], {{lane, make_index(0)}});
  const Expr start = substitute(border, {{lane, make_index(0)}});
  const Expr place = start + lane;
  const Expr two_runs = select(place < period, load_with(place), load_with(place - period));
  // A remainder by 0 is 0, as is one by 1. A negative period fails the check, if there is one.
  if (e->is_index && (border->op == Op::Bounded || is_const(simplify(0 <= period), 1)))
    return select(simplify(lanes <= period), two_runs,
                  load_with(wrapped_often(start, lane, simplify(maximum(period, 1)))));
  return select(simplify(lanes <= period && first < max_value(Int64) - lanes), two_runs,
                load_with(make(Op::Opaque, Int64, {border})));
}

}  // namespace texc::lowering
