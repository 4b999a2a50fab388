#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// Moments in a queue's work, by the device's own clock.
class Timeline {
 public:
  explicit Timeline(const Queue& queue) : queue_(queue) {}
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  /// Prepares for this many marks, so that doing so is not timed.
  void reserve(std::size_t marks);
  /// Notes the moment at which all that is queued so far will be done.
  void mark();
  /// Waits for the marks, gives the milliseconds from each to the next, and forgets them.
  std::vector<double> take_intervals();

 private:
  const Queue& queue_;
  std::vector<EventHandle> events_;
  std::size_t marks_ = 0;
};

/// How long the default device takes over what `work` queues.
double milliseconds_of(const std::function<void()>& work);

}  // namespace texc::runtime::cuda
