#include "lower/nests/versions.h"

#include <algorithm>
#include <span>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Each version is compiled in full.
constexpr int max_versions = 16;

/// Lowers a schedule with each of its specializations.
class Versions {
 public:
  explicit Versions(const std::function<Version(Plan&)>& build) : build_(build) {}

  Block lower(Plan plan, std::span<const Directive> directives) {
    for (; !directives.empty(); directives = directives.subspan(1)) {
      const Directive& directive = directives.front();
      apply(directive, plan);
      const auto* fork = directive.as<Specialization>();
      if (fork == nullptr) continue;
      const Expr condition = in_sizes_of(plan, fork->condition, directive.location);
      if (is_const(condition, 0)) continue;
      Block special = lower(plan, fork->alternative.directives());
      if (is_const(condition, 1)) return special;
      return block_of(If{condition, If::Kind::Plain, std::move(special),
                         lower(std::move(plan), directives.subspan(1))});
    }
    if (++count_ > max_versions) fail("a schedule may have at most {} versions", max_versions);
    for (const NestId id : plan.order()) {
      ensure(!needs_plain_order(plan[id]) || !is_regrouped(plan[id]),
             "a reducer that is not associative is regrouped");
    }

    Version version = build_(plan);
    keep_common(version.aliases);
    return std::move(version.body);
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
  static Expr in_sizes_of(const Plan& plan, const Expr& condition, const SourceLocation& location) {
    return simplify(rewrite(condition, [&](const Expr& e) {
      if (e->op != Op::Var) return e;
      const auto found = plan.size_values.find(name_of(e));
      if (found == plan.size_values.end())
        throw Error("the program has no size called " + name_of(e), {}, location);
      if (is_computed_size(found->second)) {
        throw Error(fmt::format("cannot specialize on {}: the program computes it", name_of(e)), {},
                    location);
      }
      return found->second;
    }));
  }

  const std::function<Version(Plan&)>& build_;
  std::vector<Alias> aliases_;
  int count_ = 0;
};

}  // namespace

Function build_versions(const Plan& plan, const Schedule& schedule,
                        const std::function<Version(Plan&)>& build) {
  Function function{plan.parameters, {}};
  for (const Assert& check : plan.preconditions) {
    const auto is_late = [](const Expr& e) { return e->has_computed_size; };
    if (!is_late(check.condition) && std::ranges::none_of(check.values, is_late))
      function.body.emplace_back(check);
  }
  Versions versions(build);
  append(function.body, versions.lower(plan, schedule.directives()));
  function.parameters.aliases = versions.aliases();
  return function;
}

}  // namespace texc::lowering
