#pragma once

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// Copies between device views that are not empty. Its device code is PTX, which the driver
/// compiles, so that stored kernels take strided arguments with no toolkit at hand.
void launch_strided_copy(const Queue& queue, const View& from, const View& to);

}  // namespace texc::runtime::cuda
