#pragma once

#include <cstddef>
#include <memory>

#include "driver/state.h"

namespace texc::sim {

/// Fails if the device has not that much left.
std::shared_ptr<Allocation> allocate_on_device(std::size_t bytes, int device);

/// The allocation of that kind that begins at `address`. It can be claimed only once.
std::shared_ptr<Allocation> claim_for_freeing(DevicePointer address, Allocation::Kind kind);

}  // namespace texc::sim
