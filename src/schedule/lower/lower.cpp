#include "schedule/lower/lower.h"

#include <algorithm>
#include <span>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/verify.h"
#include "ir/walk.h"
#include "schedule/gpu/passes.h"
#include "schedule/lower/build_nests.h"
#include "schedule/lower/passes.h"
#include "schedule/plain_order.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Each version is compiled in full.
constexpr int max_versions = 16;

/// Lowers a schedule with each of its specializations.
class Versions {
 public:
  explicit Versions(const Target& target) : target_(target) {}

  Block lower(Plan plan, std::span<const Directive> directives) {
    for (; !directives.empty(); directives = directives.subspan(1)) {
      const Directive& directive = directives.front();
      if (directive.kind == Directive::Kind::Primitive) apply(directive, plan);
      if (directive.kind != Directive::Kind::Specialize) continue;
      const Expr condition = in_sizes_of(plan, directive);
      if (is_const(condition, 0)) continue;
      Block special = lower(plan, directive.alternative.directives());
      if (is_const(condition, 1)) return special;
      return block_of(If{condition, If::Kind::Plain, std::move(special),
                         lower(std::move(plan), directives.subspan(1))});
    }
    if (++count_ > max_versions) fail("a schedule may have at most {} versions", max_versions);
    for (const NestId id : plan.order()) {
      ensure(!needs_plain_order(plan[id]) || !is_regrouped(plan[id]),
             "a reducer that is not associative is regrouped");
    }

    if (target_.gpu) {
      factor_block_reductions(plan);
    } else {
      separate_parallel_steps(plan, target_);
    }
    settle_sites(plan);
    settle_threads(plan, target_);
    keep_common(allow_aliases(plan, target_));
    if (!target_.gpu) separate_borders(plan);
    LoopNests loops = infer_regions(plan);
    if (target_.gpu) {
      drop_padded_guards(plan, loops);
      align_fragment_rows(plan, loops, *target_.gpu);
    }
    return build_nests(plan, loops, target_);
  }

  /// Those that every version allows.
  const std::vector<Alias>& aliases() const { return aliases_; }

 private:
  void keep_common(const std::vector<Alias>& allowed) {
    if (count_ == 1) aliases_ = allowed;
    std::erase_if(aliases_,
                  [&](const Alias& alias) { return std::ranges::count(allowed, alias) == 0; });
  }

  /// A schedule names sizes as it names stages, so it suits any program that uses those names.
  static Expr in_sizes_of(const Plan& plan, const Directive& directive) {
    return simplify(rewrite(directive.condition, [&](const Expr& e) {
      if (e->op != Op::Var) return e;
      const auto found = plan.size_values.find(name_of(e));
      if (found != plan.size_values.end()) return found->second;
      throw Error("the program has no size called " + name_of(e), {}, directive.location);
    }));
  }

  const Target& target_;
  std::vector<Alias> aliases_;
  int count_ = 0;
};

}  // namespace

Plan apply_schedule(Plan plan, const Schedule& schedule) {
  for (const Directive& directive : schedule.directives()) {
    if (directive.kind == Directive::Kind::Primitive) apply(directive, plan);
  }
  return plan;
}

Function build_loops(const Plan& plan, const Schedule& schedule, const Target& target,
                     const PassObserver& finished) {
  Function function{plan.parameters, {plan.preconditions.begin(), plan.preconditions.end()}};
  Versions versions(target);
  append(function.body, versions.lower(plan, schedule.directives()));
  function.parameters.aliases = versions.aliases();
  finished("build nests");
  return function;
}

void simplify_loops(Function& function, const PassObserver& finished) {
  simplify_statements(function.body);
  tighten_loops(function.body);
  simplify_statements(function.body);
  verify(function, Level::Loops);
  finished("simplify loops");
}

void lower_to_vectors(Function& function, const Target& target, const PassObserver& finished) {
  Block& body = function.body;
  block_long_sums(body, target);
  set_scattered_totals_aside(body);
  flatten(body);
  simplify_statements(body);
  drop_overhangs(body);
  split_edges(body);
  finished("split edges");

  split_odd_vectors(body);
  unroll_loops(body);
  simplify_statements(body);
  peel_edges(body);
  simplify_statements(body);
  finished("unroll and peel");

  vectorize_loops(body);
  simplify_statements(body);
  transpose_loads(body);
  interleave_stores(body);
  finished("vectorize");

  expand_operations(body, target);
  verify(function, Level::Flat);
  finished("expand operations");
}

}  // namespace texc::schedule
