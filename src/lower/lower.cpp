#include "lower/lower.h"

namespace texc::lowering {

using namespace schedule;

ir::Function build_loops(const Plan& plan, const Schedule& schedule, const ir::Target& target,
                         const PassObserver& finished) {
  ir::Function function = build_versions(plan, schedule, [&](Plan& scheduled) {
    return target.gpu ? build_gpu_nests(scheduled, target) : build_cpu_nests(scheduled, target);
  });
  finished("build nests");
  return function;
}

}  // namespace texc::lowering
