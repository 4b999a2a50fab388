#pragma once

#include <functional>

namespace texc::runtime::cuda {

/// How long the default device takes over what `work` queues, by the device's own clock.
double milliseconds_of(const std::function<void()>& work);

}  // namespace texc::runtime::cuda
