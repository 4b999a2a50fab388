#include "lower/cpu/pipeline.h"

#include "ir/verify.h"
#include "lower/cpu/passes.h"
#include "lower/loops/passes.h"
#include "lower/nests/build_nests.h"
#include "lower/nests/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

Version build_cpu_nests(Plan& plan, const Target& target) {
  separate_parallel_steps(plan, target);
  settle_levels(plan);
  settle_threads(plan, target);
  std::vector<Alias> aliases = allow_aliases(plan, target);
  narrow_to_demand(plan);
  separate_borders(plan);
  return {build_nests(plan, infer_regions(plan), target), std::move(aliases)};
}

void lower_to_vectors(Function& function, const Target& target, const PassObserver& finished) {
  Block& body = function.body;
  block_long_sums(body, target);
  block_scattered_sums(body);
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
  shorten_last_vectors(body, target);
  finished("unroll and peel");

  share_guarded_choices(body);
  vectorize_loops(body);
  narrow_indices(body);
  simplify_statements(body);
  transpose_loads(body);
  interleave_stores(body);
  unmask_loads(body, target);
  finished("vectorize");

  expand_operations(body, target);
  verify(function, Level::Flat);
  finished("expand operations");
}

}  // namespace texc::lowering
