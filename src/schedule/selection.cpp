#include "schedule/selection.h"

#include <algorithm>
#include <functional>

#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

std::optional<Selection> selection_of(const Combiner& combiner) {
  const Expr& first = combiner.results.front();
  if (first->op != Op::Select) return std::nullopt;
  const Expr& condition = first->operands[0];
  const bool later_if_true = first->operands[1].same_as(combiner.later.front());

  Selection selection{later_if_true ? condition : !condition, {}};
  for (std::size_t i = 0; i < combiner.results.size(); ++i) {
    const Expr& a = combiner.earlier[i];
    const Expr& b = combiner.later[i];
    const Expr& result = combiner.results[i];
    if (result->op != Op::Select ||
        !same(result->operands, {condition, later_if_true ? b : a, later_if_true ? a : b}))
      return std::nullopt;
    selection.is_key.push_back(uses_any(condition, {a, b}));
  }
  // Between equal tuples it may take either side, unless something rides along to show which.
  const bool is_built_in = combiner.kind != ReducerKind::Custom;
  if (!is_built_in && std::ranges::all_of(selection.is_key, std::identity())) return std::nullopt;
  return selection;
}

}  // namespace texc::schedule
