#pragma once

// Measurements on the default CUDA device.

#include "measure/limits.h"
#include "measure/timing.h"

namespace texc::measure {

/// Whether the driver is texc's stand-in for tests, on which times mean nothing.
bool gpu_is_simulated();

/// Times calls that are queued one after another, by the device's clock. Where the host cannot keep
/// the device busy, the result is the host's time for a call.
Timing time_gpu_calls(const std::function<void()>& call, double seconds);

/// The limit is the driver's own copy, within the device, that moves as many bytes as the work.
Limits measure_gpu_limits(const Work& work);

}  // namespace texc::measure
