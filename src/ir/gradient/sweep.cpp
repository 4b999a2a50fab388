#include "ir/gradient/sweep.h"

#include <algorithm>

#include "ir/gradient/fold_slopes.h"
#include "ir/gradient/reducer_slopes.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

/// The values of the subexpressions of `root`. Each reduction is read from a stage, and so is each
/// maths function that some axis does not change.
class ForwardValues {
 public:
  ForwardValues(const Expr& root, const Domain& domain, const Expr& guard, const Expr& held,
                Substitution parts, std::string name)
      : domain_(domain),
        name_(std::move(name)),
        evaluated_{{root, guard}},
        done_(std::move(parts)) {
    if (held.defined() && root->op != Op::Read) done_[root] = held;
    for (const Expr& e : top_down(root, may_be_costly)) {
      if (e->op == Op::Reduce || e->op == Op::Read) continue;
      for (std::size_t i = 0; i < e->operands.size(); ++i) {
        const Expr where = both(evaluated_.at(e), chooses(e, i, e->operands[0]));
        const auto [entry, is_first] = evaluated_.try_emplace(e->operands[i], where);
        if (!is_first) entry->second = either(entry->second, where);
      }
    }
  }

  Expr operator()(const Expr& e) {
    if (const auto known = done_.find(e); known != done_.end()) return known->second;
    if (!may_be_costly(e) || e->op == Op::Read) return e;
    if (e->op != Op::Reduce) {
      const Expr value = map_operands(e, *this);
      return done_[e] = is_repeated_call(e) ? stored(value, domain_, true, name_) : value;
    }
    // The guard may hold this very reduction, which then stays as it is there.
    done_[e] = e;
    const Expr guard = evaluated_.contains(e) ? (*this)(evaluated_.at(e)) : Expr();
    return done_[e] = guard.defined() ? stored(e, domain_, guard, name_) : e;
  }

 private:
  static bool may_be_costly(const Expr& e) { return e->reduces || e->reads_memory; }

  bool is_repeated_call(const Expr& e) const {
    const auto is_idle = [&](const Axis& axis) { return !uses(e, axis); };
    return e->op == Op::Math && evaluated_.contains(e) && is_const(evaluated_.at(e), 1) &&
           std::ranges::any_of(domain_, is_idle);
  }

  const Domain& domain_;
  std::string name_;
  ExprMap<Expr> evaluated_;  ///< Where each subexpression is evaluated.
  ExprMap<Expr> done_;
};

/// Sums `adjoint` over the axes that `e` does not use, and drops them, so that the loops within `e`
/// do not run again for each of their steps.
void sum_out_idle_axes(const Expr& e, Domain& domain, Adjoint& adjoint) {
  Domain kept;
  Domain idle;
  for (const Axis& axis : domain) {
    const auto needs = [&](const Axis& other) {
      return uses(other.lo(), axis) || uses(other.hi(), axis);
    };
    (uses(e, axis) || std::ranges::any_of(domain, needs) ? kept : idle).push_back(axis);
  }
  if (idle.empty()) return;
  // Copies, as later substitutions take the domain's axes to be free.
  Domain summed;
  Substituter renamed = append_copies(summed, idle);
  if (uses_any(adjoint.guard, variables_of(idle)) || !std::ranges::all_of(idle, is_rectangular)) {
    adjoint.value = sum(renamed(adjoint.value), summed, renamed(adjoint.guard));
    adjoint.guard = any(renamed(adjoint.guard), summed);
  } else {
    adjoint.value = sum(renamed(adjoint.value), summed);
  }
  domain = std::move(kept);
}

/// A gradient runs over these axes even where `guard` fails, and their bounds may not be read
/// there.
Domain guarded_by(const Expr& guard, Domain axes) {
  const auto safe = [&](const Expr& bound) {
    return bound->reads_memory && !is_const(guard, 1) ? select(guard, bound, 0) : bound;
  };
  for (Axis& axis : axes) axis = Axis(axis, safe(axis.lo()), safe(axis.hi()));
  return axes;
}

}  // namespace

void Sweep::operator()(const Expr& e, const Domain& domain, const Adjoint& adjoint,
                       const Expr& held, const Substitution& parts) {
  ForwardValues known(e, domain, adjoint.guard, held, parts, name("value"));
  for (const auto& [leaf, leaf_adjoint] : backpropagate(e, adjoint, active_, std::ref(known))) {
    if (leaf->op == Op::Read) {
      sink_(tensor_of(leaf), {domain, leaf->operands, leaf_adjoint, support_});
    } else {
      through_reduction(leaf, domain, leaf_adjoint, known(leaf));
    }
  }
}

/// The gradient of a contraction must be a plain contraction, so only whole rows are masked here.
void Sweep::through_product(const Expr& e, const Domain& domain, const Adjoint& adjoint) {
  Rewriter cleared([&](const Expr& part) {
    const bool is_factor = part->op == Op::Read && is_float(part.dtype());
    return is_factor ? within_support(part, support_, domain, name("used")) : part;
  });
  const KnownValue known = std::ref(cleared);
  for (auto [read, part] : backpropagate(e, {adjoint.value, adjoint.guard}, active_, known)) {
    part.masked = adjoint.masked;
    sink_(tensor_of(read), {domain, read->operands, part, support_});
  }
}

void Sweep::through_fold(const Reduction& reduction, std::size_t result, const Domain& domain,
                         const Adjoint& adjoint, const Expr& guard) {
  Reduction cheap = reduction;
  for (Expr& source : cheap.sources) {
    if (source->reduces) source = stored(source, domain, adjoint.guard, name("operand"));
  }
  for (std::size_t i = 0; i < reduction.sources.size(); ++i) {
    const Expr& source = reduction.sources[i];
    if (!active_(source)) continue;
    const Expr slope = slope_of_reduction(cheap, result, i, domain, guard, name_);
    (*this)(source, domain, {cast(scaled(adjoint, slope), source.dtype()), adjoint.guard, true},
            cheap.sources[i]);
  }
}

void Sweep::through_reduction(const Expr& e, Domain domain, Adjoint adjoint, const Expr& result) {
  const Reduction original = Reduction::of(e);
  const Combiner& combiner = *original.combiner;
  expect_real_or_sum(combiner);
  sum_out_idle_axes(e, domain, adjoint);
  const Domain outer = domain;
  const Expr guard =
      adjoint.guard->reduces ? stored(adjoint.guard, outer, true, name("counts")) : adjoint.guard;
  adjoint.value = stored(adjoint.value, outer, guard, name(combiner.name));

  Substituter renamed = append_copies(domain, guarded_by(guard, original.axes));
  Reduction reduction{original.combiner,
                      {domain.begin() + std::ssize(outer), domain.end()},
                      renamed(original.sources),
                      renamed(original.where)};
  const Expr source = reduction.sources[0];
  adjoint.guard = both(guard, reduction.where);
  if (combiner.kind == ReducerKind::Custom || reduction.sources.size() > 1)
    return through_fold(reduction, static_cast<std::size_t>(e->value), domain, adjoint, guard);
  if (combiner.kind == ReducerKind::Sum) {
    if (is_product_of_reads(source)) return through_product(source, domain, adjoint);
    return (*this)(source, domain, adjoint);
  }

  const bool compares = combiner.kind == ReducerKind::Min || combiner.kind == ReducerKind::Max;
  const bool stores = source->reduces || (compares && !is_reproducible(source));
  const Member member{stores ? stored(source, domain, adjoint.guard, name("operand")) : source, {}};
  if (compares && !is_reproducible(member.value)) {
    const Locate locate = [&](const Axis& axis, const Expr& among) {
      Domain axes;
      Substituter own = append_copies(axes, reduction.axes);
      const std::vector<Expr> pair = own({axis, source});
      const Expr where = own(both(reduction.where, among));
      return stored(first_extreme(combiner.kind, true)(pair, axes, where)[0], outer, guard,
                    name("first"));
    };
    const Expr wins = both(adjoint.guard, is_first_extreme(reduction.axes, locate));
    return (*this)(source, domain, {adjoint.value, wins, true});
  }

  const Tally tally = [&](const auto& f, const Reducer& reducer, const std::string& part,
                          const auto& finish) {
    Domain axes;
    Substituter own = append_copies(axes, reduction.axes);
    const Expr total = reducer(own(f(member)), axes, own(reduction.where));
    const Expr value = finish ? finish(total) : total;
    return PerGroup([read = stored(value, outer, guard, name(part))](const auto&) { return read; });
  };
  // The known result may be indexed by an axis that has just been summed out.
  const auto is_gone = [&](const Expr& axis) { return position(variables_of(outer), axis) < 0; };
  const PerGroup extreme =
      compares && (stores || std::ranges::any_of(free_variables(result), is_gone))
          ? tally([](const Member& m) { return m.value; }, reducer_of(original.combiner), "extreme",
                  {})
          : [result](const std::vector<Expr>&) { return result; };
  (*this)(source, domain, builtin_share(combiner, extreme, tally)(member, adjoint), member.value);
}

}  // namespace texc::ir
