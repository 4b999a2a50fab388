#include "schedule/gpu/lower.h"

#include "ir/verify.h"
#include "schedule/gpu/passes.h"
#include "schedule/lower/passes.h"

namespace texc::schedule {

using namespace ir;

void synchronise_launches(Function& function, const Target& target, const PassObserver& finished) {
  Block& body = function.body;
  converge(body);
  simplify_loops(function, finished);
  double_buffer_fills(body);
  use_tensor_cores(body);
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
  split_edges(body);
  simplify_statements(body);
  finished("split edges");

  expand_operations(body, target);
  stage_vectors(body);
  verify(function, Level::Flat);
  finished("expand operations");
}

}  // namespace texc::schedule
