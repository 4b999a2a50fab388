#pragma once

// How much a recurrence must store of a tensor that it keeps. If no reader looks more than a few
// steps back, those take turns in a ring:
//
//     allocate H[steps, n]                         for each block of i:
//     for t: H[t, i] = f(H[t - 2, i])     into       allocate H[2, 16]
//                                                    for t: H[t % 2, i] = f(H[t % 2, i])

#include <cstdint>
#include <vector>

#include "lower/nests/infer_regions.h"

namespace texc::lowering {

struct KeptSteps {
  /// All the buffers of the plan that stand for this memory.
  std::vector<ir::BufferPtr> buffers;
  /// Along time, how many steps take turns; or 0 if all are stored.
  std::int64_t window = 0;
  std::size_t time_dimension;
  /// Nothing reads it outside the block that computes it, so each block may have its own.
  bool is_of_block;
};

/// `member` is the position of a result of `recurrence` that no outer recurrence keeps.
KeptSteps kept_steps(const schedule::Plan& plan, const LoopNests& loops,
                     schedule::NestId recurrence, std::size_t member);

}  // namespace texc::lowering
