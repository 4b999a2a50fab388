#pragma once

// Checks that fail in device code. Each belongs to the thread that made the call, so that threads
// which share a stream do not take each other's. Those of a thread that has ended go to any other.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// A program's `messages`, which have to outlive its kernel while a call is in flight.
using Messages = std::shared_ptr<const std::vector<std::string>>;

/// The `Fault` in which a program's launches on this queue report, until the next `synchronize`.
/// A graph has the address built in, and so needs the same one each time: the first is put in
/// `kept`, and is used from then on.
Address fault_record(const Queue& queue, const Messages& messages,
                     std::optional<Array>* kept = nullptr);

/// Waits for the queue, and throws the first check that has failed in this thread's calls on its
/// device. Either way they are then forgotten.
void synchronize(const Queue& queue);

}  // namespace texc::runtime::cuda
