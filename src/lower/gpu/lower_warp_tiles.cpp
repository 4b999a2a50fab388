#include "lower/gpu/launches.h"
#include "lower/gpu/passes.h"
#include "lower/gpu/warp_lanes.h"
#include "lower/loops/any_statement.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

void lower_warp_tiles(Block& block, const Gpu& gpu) {
  for_each_launch(block, [&](Launch& launch) {
    if (!any_statement(launch.body, is_warp_loop)) return;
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
