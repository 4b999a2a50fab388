#include "schedule/random_schedule.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "schedule/gpu/lower.h"
#include "schedule/import/import.h"
#include "schedule/lower/lower.h"

namespace texc::test {
namespace {

using schedule::Nest;
using schedule::Plan;
using Words = std::vector<std::string>;

/// A few directives for `plan`, which may well be illegal.
Words propose(const Plan& plan, Device device, std::mt19937& random) {
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const schedule::NestId id = pick(plan.order());
  const Nest& nest = plan[id];
  const std::vector<schedule::NestId> readers = plan.readers(id);
  const auto loop_of = [&](const Nest& host) {
    return host.name + "." + (host.loops.empty() ? "none" : ir::name_of(pick(host.loops).axis));
  };
  const std::string loop = loop_of(nest);
  const std::string input =
      plan.loads(id).empty() ? "none" : ir::buffer_of(pick(plan.loads(id)))->name;
  const int factor = pick(std::vector{1, 2, 2, 3, 4, 4, 5, 8, 8, 16});
  const std::string split = fmt::format("split {} {}", loop, factor);
  const std::string thread = fmt::format("threadIdx.{}", pick(std::string("xxxyyz")));
  const std::string reader_loop = loop_of(readers.empty() ? nest : plan[pick(readers)]);
  Words words;
  switch (random() % (device == Device::Cpu ? 21 : 36)) {
    case 0: return {split};
    case 1:
    case 2:
    case 3: return {split, "vectorize " + loop + "_inner"};
    case 4: return {fmt::format("split {} {}", loop, 2 + factor % 3), "unroll " + loop + "_inner"};
    case 5: return {fmt::format("partition {} {}", loop, factor)};
    case 6: return {fmt::format("tile {} {} {} 3", loop, loop_of(nest), factor)};
    case 7: return {"fuse " + loop + " " + loop_of(nest)};
    case 8:
    case 9:
      for (const schedule::Loop& each : nest.loops) words.push_back(ir::name_of(each.axis));
      std::ranges::shuffle(words, random);
      return {"reorder " + nest.name + " " + join(words, " ")};
    case 10: return {"parallel " + loop};
    case 11:
      return {random() % 2 == 0 ? "compute_inline " + nest.name
                                : "merge " + nest.name + " " + plan[pick(plan.order())].name};
    case 12: return {"cache_read " + input + " " + (random() % 2 == 0 ? nest.name : loop)};
    case 13:
      return {random() % 2 == 0 ? "cache_write " + nest.name
                                : fmt::format("prefetch {} {} 2", input, loop)};
    case 14: return {"rfactor " + loop};
    case 15:
      for (const Axis& axis : nest.axes) {
        const bool is_blocked = random() % 2 == 0;
        words.push_back(ir::name_of(axis) + (is_blocked ? fmt::format("/{}", factor) : ""));
        if (is_blocked) words.push_back(fmt::format("{}%{}", ir::name_of(axis), factor));
      }
      std::ranges::shuffle(words, random);
      return {"layout " + nest.name + " " + join(words, " ")};
    case 16: return {"compute_at " + nest.name + " " + loop_of(plan[pick(plan.order())])};
    case 17:
    case 18:
    case 19: return {"compute_at " + nest.name + " " + reader_loop};
    case 20: return {fmt::format("pad {} {}", nest.name, factor)};
    case 21:
    case 22: return {fmt::format("bind {} blockIdx.{}", loop, pick(std::string("xyz")))};
    case 23:
      return {fmt::format("partition {} {}", loop, factor), "bind " + loop + "_outer " + thread};
    case 24:
      return {fmt::format("split {} {}", loop, 4 * factor), "bind " + loop + "_inner " + thread};
    case 25: return {"bind " + loop + " " + thread};
    case 26: return {"sort " + nest.name};
    case 27:
    case 28:
    case 29:
      return {"compute_at " + nest.name + " " + reader_loop, "scope " + nest.name + " shared"};
    case 30:
    case 31:
      words = {"compute_at " + nest.name + " " + reader_loop, "double_buffer " + nest.name};
      for (const schedule::Loop& each : nest.loops) {
        const std::string name = nest.name + "." + ir::name_of(each.axis);
        if (each.kind != ir::LoopKind::Serial) continue;
        words.push_back(&each == &nest.loops.back() ? "bind " + name + " " + thread
                                                    : "unroll " + name);
      }
      return words;
    default: return {split, "bind " + loop + "_inner " + thread};
  }
}

}  // namespace

Schedule random_schedule(const Program& program, const Sizes& compiled_in, std::mt19937& random,
                         const Schedule& start, Device device) {
  const Plan plain =
      schedule::import_graph(ir::Graph(program.inputs, program.outputs), compiled_in);
  ir::Target target{.threads = 2};
  if (device == Device::Cuda) target.gpu = {.shared_bytes = ir::Gpu::static_shared_bytes};
  const auto ignore = [](std::string_view) {};
  Schedule accepted = start;
  Plan plan = schedule::apply_schedule(plain, start);
  for (auto tries = random() % (target.gpu ? 48 : 32); tries > 0; --tries) {
    try {
      Schedule longer = accepted;
      for (const std::string& directive : propose(plan, device, random)) longer.add(directive);
      ir::Function function = schedule::build_loops(plain, longer, target, ignore);
      if (target.gpu) schedule::synchronise_launches(function, target, ignore);
      plan = schedule::apply_schedule(plain, longer);
      accepted = std::move(longer);
    } catch (const Error&) {
      continue;
    }
  }
  return accepted;
}

}  // namespace texc::test
