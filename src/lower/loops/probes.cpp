#include "lower/loops/probes.h"

#include <utility>

#include "lower/loops/module.h"

namespace texc::lowering {

using namespace ir;

void add_probes(Block& body) {
  std::size_t groups = 0;
  for_each_group(body, [&](const Statement&) { ++groups; });
  if (groups <= 1) return;

  std::size_t number = 0;
  for_each_version(body, [&](Block& version) {
    std::size_t last = 0;
    for (Statement& statement : std::exchange(version, {})) {
      if (is_group(statement)) {
        ++number;
        version.emplace_back(CallFunction{Probe{number - last}, {}});
        last = number;
      }
      version.push_back(std::move(statement));
    }
  });
}

}  // namespace texc::lowering
