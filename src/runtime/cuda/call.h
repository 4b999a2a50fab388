#pragma once

// One call of a CUDA kernel, whose arguments `binding` has checked. The work is queued on this
// thread's stream, on the device that holds the arguments.

#include <span>
#include <vector>

#include "runtime/binding.h"
#include "runtime/executable.h"

namespace texc::runtime::cuda {

void call(const Executable& executable, Binding& binding, std::span<const View> inputs,
          std::span<const View> outputs);

/// The same, into new device arrays.
std::vector<Array> call(const Executable& executable, Binding& binding,
                        std::span<const View> inputs);

}  // namespace texc::runtime::cuda
