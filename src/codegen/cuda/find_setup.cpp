#include "codegen/cuda/find_setup.h"

#include <algorithm>
#include <map>
#include <set>

namespace texc::codegen::cuda {

using namespace runtime::cuda;

void find_setup(Program& program, const std::vector<double>& constant_bytes,
                const WrittenBuffers& written) {
  const auto writes = [&](const Launch& launch, std::size_t i) {
    const auto known = written.find(launch.function);
    return known == written.end() || known->second[i];
  };
  const auto is_constant = [&](runtime::Formula formula) {
    return program.terms[formula].op == runtime::Term::Op::Constant;
  };
  std::map<BufferId, int> writers;
  std::map<BufferId, Allocate> allocations;
  for (const Step& step : program.steps) {
    if (const auto* memory = std::get_if<Allocate>(&step.action))
      allocations.emplace(memory->buffer, *memory);
    const auto* launch = std::get_if<Launch>(&step.action);
    for (std::size_t i = 0; launch != nullptr && i < launch->buffers.size(); ++i)
      writers[launch->buffers[i]] += writes(*launch, i) ? 1 : 0;
  }

  // Other work on constants is folded before scheduling. A broadcast is not worth keeping.
  const auto packed_by = [&](const Launch& launch) -> const Allocate* {
    constexpr double most_growth = 16;
    if (launch.buffers.size() != 2 || !launch.scalars.empty() || launch.can_fail ||
        !std::ranges::all_of(launch.grid, is_constant))
      return nullptr;
    const std::size_t to = writes(launch, 0) ? 0 : 1;
    const std::size_t source = launch.buffers[1 - to] - program.first_constant;
    const auto memory = allocations.find(launch.buffers[to]);
    const bool packs = source < constant_bytes.size() && memory != allocations.end() &&
                       writers[memory->first] == 1 && is_constant(memory->second.bytes) &&
                       static_cast<double>(program.terms[memory->second.bytes].constant) <=
                           most_growth * constant_bytes[source];
    return packs ? &memory->second : nullptr;
  };
  std::set<BufferId> kept;
  std::vector<Step> others;
  for (const Step& step : program.steps) {
    const auto* launch = std::get_if<Launch>(&step.action);
    const Allocate* memory = launch != nullptr ? packed_by(*launch) : nullptr;
    if (memory == nullptr) {
      others.push_back(step);
      continue;
    }
    program.setup.insert(program.setup.end(), {Step{step.when, *memory}, step});
    kept.insert(memory->buffer);
  }
  std::erase_if(others, [&](const Step& step) {
    const auto* memory = std::get_if<Allocate>(&step.action);
    const auto* release = std::get_if<Release>(&step.action);
    return (memory != nullptr && kept.contains(memory->buffer)) ||
           (release != nullptr && kept.contains(release->buffer));
  });
  program.steps = std::move(others);
}

}  // namespace texc::codegen::cuda
