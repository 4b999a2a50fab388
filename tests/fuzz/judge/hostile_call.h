#pragma once

// Calls a kernel where any stray access shows.

#include <cstdint>
#include <vector>

#include "fuzz/judge/reference.h"
#include "fuzz/trial.h"

namespace texc::fuzz {

/// Where a call's buffers lie. Memory that is not yet written holds other garbage in each.
enum class Placement : std::uint8_t {
  BeforeGuardPage,
  AfterGuardPage,
  OwnScratch,  ///< Like the first, but texc finds its scratch memory itself.
};

/// The trial's inputs. Those that its calls broadcast repeat their elements.
std::vector<Array> inputs_for(const Trial& trial);

/// Whether the trial's calls put several elements of this input at one address.
bool is_broadcast(const Tensor& input, const Trial& trial);

/// The outputs of a call, or its error. It is a `Fault` to write anything but the outputs, or even
/// those in a call whose arguments are refused.
Outcome hostile_call(const Kernel& kernel, const Trial& trial, const std::vector<Array>& inputs,
                     Placement placement);

}  // namespace texc::fuzz
