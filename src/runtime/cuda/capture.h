#pragma once

// A CUDA graph that has captured a call points to the kernel's code and constants, and may be
// launched long after the host has dropped the kernel.

#include <memory>

#include "runtime/cuda/driver.h"

namespace texc::runtime::cuda {

/// Keeps `owner` alive as long as `graph`, and any executable graph that is made of it.
void keep_for_graph(GraphHandle graph, std::shared_ptr<const void> owner);

/// Drops the owners whose graphs have ended. That may wait for their devices.
void release_captured();

}  // namespace texc::runtime::cuda
