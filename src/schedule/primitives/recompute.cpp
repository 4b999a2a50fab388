// A stage can be computed within just one loop, so one with several readers is stored. A twin for
// each of them trades that memory for arithmetic:
//
//     S = ...                           S = ...; S_again = ...
//     Y = f(S); Z = g(S)        ->      Y = f(S); Z = g(S_again)

#include <algorithm>

#include "base/diagnostics.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

NestId recompute(Plan& plan, NestId id, NestId reader, const NewName& name) {
  const Nest nest = plan[id];
  const std::string what =
      fmt::format("cannot compute {} again for {}", nest.name, plan[reader].name);
  if ((!nest.is<Map>() && !nest.reduces()) || nest.is_pinned)
    fail("{}: it is not a plain map or reduction", what);
  if (const std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty())
    fail("{}: {}", what, obstacle);
  if (std::ranges::count(plan.readers(id), reader) == 0 || plan[reader].reads_stored())
    fail("{}: that stage does not read its elements", what);

  const NestId twin =
      add_producer(plan, reader, new_stage_name(plan, name, nest.name + "_again"), nest);
  plan[reader].transform(Rewriter([&](const Expr& e) {
    const std::optional<std::size_t> which = nest.result_read_by(e);
    return which ? make_load(plan[twin].results[*which], e->operands, e->value) : e;
  }));
  plan.redefined(reader);
  remove_if_unread(plan, id);
  return twin;
}

namespace {

const Definition<recompute> recompute_directive({
    .name = "recompute",
    .parameters = {"stage", "reader"},
    .new_names = {"name"},
    .example = "recompute S Z [as S_again]",
    .summary = "Gives `reader` a twin of `stage` to read, which has a schedule of its own.",
});

}  // namespace
}  // namespace texc::schedule
