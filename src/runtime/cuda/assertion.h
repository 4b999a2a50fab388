#pragma once

// `OnFault::Assert`. A program's launches record a failed check as they always do, and a launch of
// one thread after them asserts. An assertion within them would cost every caller registers.

#include <string>
#include <vector>

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// A program's `Fault` and messages in the memory of a device. The first failure ends the context,
/// so all calls there share them, and nothing is ever reset.
class Assertion {
 public:
  /// Waits for the queue, after which any stream may use it.
  Assertion(const Queue& queue, const std::vector<std::string>& messages);

  Address record() const { return address_of(memory_.data()); }

  /// Queues the launch that asserts, with the message, if the record then holds a fault.
  void check(const Queue& queue) const;

 private:
  /// The `Fault`, the messages, and at the end room for one of them with its values.
  Array memory_;
};

}  // namespace texc::runtime::cuda
