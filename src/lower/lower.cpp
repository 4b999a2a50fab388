#include "lower/lower.h"

namespace texc::lowering {

using namespace schedule;

ir::Function build_loops(const Plan& plan, const Schedule& schedule, const ir::Target& target,
                         const PassObserver& finished,
                         const std::function<void(const Plan&)>& on_version) {
  ir::Function function = build_versions(plan, schedule, [&](Plan& scheduled) {
    Version version =
        target.gpu ? build_gpu_nests(scheduled, target) : build_cpu_nests(scheduled, target);
    if (on_version) on_version(scheduled);
    return version;
  });
  finished("build nests");
  return function;
}

}  // namespace texc::lowering
