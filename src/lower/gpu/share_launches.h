#pragma once

// Deep programs repeat their layers. Each is lowered once, and NVRTC compiles it once.

#include <string>
#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

/// A launch that stays in the program, with the device's buffers that it uses.
struct Original {
  std::string name;
  std::vector<ir::BufferPtr> buffers;
};

/// Replaces each launch that differs from an earlier one of its block only in names and buffers by
/// a call. `layer_of` that call is a position in the result, and its buffers stand for those there.
/// `program` is as `build_loops` leaves it.
std::vector<Original> share_launches(ir::Function& program);

}  // namespace texc::lowering
