#include "schedule/presence.h"

#include <algorithm>

#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

bool lacks_identity(const Combiner& combiner) {
  return std::ranges::any_of(combiner.results,
                             [&](const Expr& e) { return !uses_any(e, combiner.earlier); });
}

std::shared_ptr<const Combiner> with_presence(const Combiner& combiner) {
  Combiner marked = combiner;
  marked.kind = ReducerKind::Custom;
  const Expr has_earlier = make_variable("has_a", Variable::Kind::Value, Bool);
  const Expr has_later = make_variable("has_b", Variable::Kind::Value, Bool);
  for (std::size_t i = 0; i < combiner.results.size(); ++i) {
    marked.results[i] =
        select(has_later, select(has_earlier, combiner.results[i], combiner.later[i]),
               combiner.earlier[i]);
  }
  marked.earlier.push_back(has_earlier);
  marked.later.push_back(has_later);
  marked.results.push_back(has_earlier | has_later);
  marked.identity.emplace_back(false);
  return std::make_shared<const Combiner>(std::move(marked));
}

}  // namespace texc::schedule
