//     pad A_tile 8    float16[128, 32 + 8]    ->    float16[128, 32 + 16]
//
// The PTX document asks that each row of a fragment start at a multiple of the fragment's size, 32
// bytes. CUDA's C++ guide asks for only 16, and schedules that were written to that stay valid.

#include <algorithm>
#include <ranges>

#include "base/half.h"
#include "ir/integer_ops.h"
#include "lower/gpu/memory_use.h"
#include "lower/gpu/passes.h"
#include "lower/nests/thread_block.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

using Part = StorageDimension::Part;

/// The extents of a nest's storage, without padding. Empty unless all are constants.
std::vector<std::int64_t> stored_extents(const Nest& nest, const Region& region) {
  std::vector<StorageDimension> layout = nest.storage.layout;
  for (std::size_t d = 0; nest.storage.layout.empty() && d < nest.axes.size(); ++d)
    layout.push_back({d});
  std::vector<std::int64_t> extents;
  for (const auto& [axis, part, block] : layout) {
    const Expr& capacity = region.capacity[axis];
    if (!is_const(capacity)) return {};
    extents.push_back(part == Part::Remainder ? block : round_up(capacity->value, block) / block);
  }
  return extents;
}

/// The nests of one launch, its root first.
using Launched = std::vector<NestId>;

/// What its shared nests take, and the fragment in which each warp gets its totals back.
double shared_bytes(const Plan& plan, const LoopNests& loops, const Launched& nests) {
  const Launch launch = ThreadBlock(loops, nests).launch({});
  const std::int64_t warps = launch.threads[1].hi()->value * launch.threads[2].hi()->value;
  double total = 0;
  for (const NestId id : nests) {
    const Nest& nest = plan[id];
    if (nest.is_tensorized())
      total += static_cast<double>(warps * Gpu::fragment_side * Gpu::fragment_side * sizeof(float));
    std::vector<std::int64_t> extents = stored_extents(nest, loops.at(id).region);
    if (!nest.is_shared() || extents.empty()) continue;
    extents.back() += nest.storage.row_padding;
    double elements = nest.storage.is_double_buffered ? 2 : 1;
    for (const std::int64_t extent : extents) elements *= static_cast<double>(extent);
    for (const BufferPtr& result : nest.results)
      total += elements * static_cast<double>(size_of(result->dtype)) + shared_alignment;
  }
  return total;
}

void align_rows(Plan& plan, const LoopNests& loops, const Launched& nests, const Gpu& gpu) {
  std::vector<NestId> widened;
  for (const NestId id : nests) {
    Nest& nest = plan[id];
    const auto is_product = [&](NestId reader) { return plan[reader].is_tensorized(); };
    if (!nest.is_shared() || !is_half(nest.results.front()->dtype) ||
        std::ranges::none_of(plan.readers(id), is_product)) {
      continue;
    }
    const std::vector<std::int64_t> extents = stored_extents(nest, loops.at(id).region);
    if (extents.empty() || (extents.back() + nest.storage.row_padding) % fragment_alignment == 0)
      continue;
    nest.storage.row_padding =
        round_up(extents.back() + nest.storage.row_padding, fragment_alignment) - extents.back();
    widened.push_back(id);
  }
  // Padding only spreads the banks, so it gives way where the block would no longer fit.
  for (const NestId id : widened) {
    if (shared_bytes(plan, loops, nests) <= static_cast<double>(gpu.shared_bytes)) return;
    if (plan[id].storage.row_padding >= fragment_alignment)
      plan[id].storage.row_padding -= fragment_alignment;
  }
}

}  // namespace

void align_fragment_rows(Plan& plan, const LoopNests& loops, const Gpu& gpu) {
  std::unordered_map<NestId, Launched> launches;
  for (const NestId id : std::views::reverse(plan.order())) {
    NestId root = id;
    while (const std::optional<LoopLevel>& level = plan[root].level) root = level->nest;
    launches[root].push_back(id);
  }
  for (const auto& [root, nests] : launches) align_rows(plan, loops, nests, gpu);
}

}  // namespace texc::lowering
