#include <algorithm>

#include "lower/gpu/launches.h"
#include "lower/gpu/passes.h"
#include "lower/gpu/warp_lanes.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

void lower_warp_tiles(Block& block, const Gpu& gpu) {
  for_each_launch(block, [&](Launch& launch) {
    const auto has_tile = [](Statement& statement) {
      return holds_within(statement, is_warp_loop);
    };
    if (std::ranges::none_of(launch.body, has_tile)) return;
    const WarpLanes lanes{launch.threads.front()};
    use_tensor_cores(launch, lanes, gpu);
    distribute_tiles(launch, lanes);
    launch.body.insert(
        launch.body.begin(),
        {Let{lanes.group, floordiv(lanes.lane, WarpLanes::pairs), make_index(WarpLanes::square)},
         Let{lanes.pair, lanes.lane % WarpLanes::pairs, make_index(WarpLanes::pairs)}});
  });
}

}  // namespace texc::lowering
