#pragma once

// Calls a kernel where any stray access shows.

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "fuzz/trial.h"

namespace texc::fuzz {

/// A way in which the compiler has broken its promises. `what()` is "kind: details".
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Where a call's buffers lie. Memory that is not yet written holds other garbage in each.
enum class Placement : std::uint8_t {
  BeforeGuardPage,
  AfterGuardPage,
  OwnScratch,  ///< Like the first, but texc finds its scratch memory itself.
};

/// The trial's inputs. Those that its calls broadcast repeat their elements.
std::vector<Array> inputs_for(const Trial& trial);

/// The outputs of a call. It is a `Fault` to write anything else.
std::vector<Array> hostile_call(const Kernel& kernel, const Trial& trial,
                                const std::vector<Array>& inputs, Placement placement);

}  // namespace texc::fuzz
