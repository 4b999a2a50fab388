#include "lower/gpu/pipeline.h"

#include "ir/verify.h"
#include "lower/gpu/passes.h"
#include "lower/loops/passes.h"
#include "lower/nests/build_nests.h"
#include "lower/nests/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

Version build_gpu_nests(Plan& plan, const Target& target) {
  sort_on_device(plan);
  factor_block_reductions(plan);
  settle_levels(plan);
  mask_results(plan);
  settle_threads(plan, target);
  std::vector<Alias> aliases = allow_aliases(plan, target);
  LoopNests loops = infer_regions(plan);
  drop_padded_guards(plan, loops);
  start_states_ahead(plan, loops);
  return {build_nests(plan, loops, target), std::move(aliases)};
}

void synchronise_launches(Function& function, const Target& target, const PassObserver& finished) {
  Block& body = function.body;
  hoist_barriers(body);
  lower_warp_tiles(body, target.gpu.value());
  simplify_loops(function, finished);
  double_buffer_fills(body);
  pipeline_fills(body);
  simplify_statements(body);
  insert_barriers(body);
  check_memory_limits(body, target.gpu.value());
  verify(function, Level::Loops);
  finished("synchronise threads");
}

void flatten_launches(Function& function, const Target& target, const PassObserver& finished) {
  Block& body = function.body;
  block_long_sums(body, target);
  flatten(body);
  simplify_statements(body);
  copy_asynchronously(body, target.gpu.value());
  split_edges(body);
  simplify_statements(body);
  split_vector_edges(body);
  simplify_statements(body);
  finished("split edges");

  share_guarded_choices(body);
  expand_operations(body, target);
  stage_vectors(body);
  verify(function, Level::Flat);
  finished("expand operations");
}

}  // namespace texc::lowering
