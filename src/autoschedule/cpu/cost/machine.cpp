#include "autoschedule/cpu/cost/machine.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace texc::autoschedule {
namespace {

constexpr double mib = 1 << 20;

// Zen 3's row is measured, with `./dev cliffs`. The others differ from it as their makers' manuals
// say, and need only be right within a factor of two.
// clang-format off
constexpr auto machines = std::to_array<Machine>({
  //                  vector  ports        la-   sched- shuf- masked       L1     L3        bytes a cycle, cycles a run     streams  fork
  //                  bytes   alu ld issue tency uler   fle   load  store  way    size      L2       L3         memory
  {"znver",           32,     2,  2, 4,    4,    64,    1.5,  0.6,  15,    4096,  24 * mib, {26, 2}, {18, 75}, {6.5, 200}, 24,      3500},
  {"znver",           64,     2,  2, 5,    4,    96,    1,    0,    0,     4096,  24 * mib, {44, 2}, {24, 75}, {8, 200},   24,      3500},
  {"haswell broadwell skylake alderlake raptorlake meteorlake arrowlake lunarlake",
                      32,     2,  2, 4,    4,    96,    2,    0.5,  1,     4096,  12 * mib, {26, 2}, {12, 75}, {6, 200},   24,      3500},
  {"x86-64-v4 skylake-avx512 cascadelake cooperlake icelake tigerlake rocketlake sapphirerapids emeraldrapids graniterapids",
                      64,     2,  2, 4,    4,    96,    2,    0,    0,     4096,  24 * mib, {40, 2}, {8, 100},  {4.5, 200}, 32,      5000},
  {"x86-64 nehalem westmere",
                      16,     2,  2, 4,    4,    64,    1,    4,    4,     4096,  12 * mib, {20, 2}, {12, 75}, {6, 200},   24,      3500},
  {"neoverse cortex apple generic",
                      16,     2,  2, 4,    4,    48,    1,    4,    4,     16384, 24 * mib, {24, 2}, {12, 75}, {7, 200},   24,      3500},
});
// clang-format on

bool has_cpu(const Machine& family, std::string_view cpu) {
  return std::ranges::any_of(std::views::split(family.names, ' '), [&](const auto& name) {
    return cpu.starts_with(std::string_view(name.begin(), name.end()));
  });
}

}  // namespace

const Machine& machine_of(const ir::Target& target) {
  const auto is_as_wide = [&](const Machine& family) {
    return family.vector_bytes == target.vector_bytes;
  };
  for (const Machine& family : machines) {
    if (is_as_wide(family) && has_cpu(family, target.cpu)) return family;
  }
  return *std::ranges::find_if(machines, is_as_wide);
}

}  // namespace texc::autoschedule
