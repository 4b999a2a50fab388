#pragma once

#include <span>
#include <vector>

#include "ir/gradient/tape.h"

namespace texc::ir {

/// Whether `outputs` would stay the same if `tensor` held any other values, as a softmax does
/// whichever peak it subtracts. Its gradient is then zero, and need not be computed as a sum that
/// cancels. `later` holds the steps after that of `tensor`. False means that no proof was found.
bool cancels(const Tensor& tensor, std::span<const TapeEntry> later,
             const std::vector<Tensor>& outputs);

}  // namespace texc::ir
