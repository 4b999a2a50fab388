#include "runtime/cuda/timing.h"

#include <utility>

namespace texc::runtime::cuda {

Timeline::~Timeline() {
  for (EventHandle event : events_) driver().destroy_event.clean_up(event);
}

void Timeline::mark() {
  reserve(marks_ + 1);
  driver().record_event(events_[marks_++], queue_.stream());
}

std::vector<double> Timeline::take_intervals() {
  std::vector<double> intervals;
  for (std::size_t i = 1, marks = std::exchange(marks_, 0); i < marks; ++i) {
    float milliseconds = 0;
    driver().wait_for_event(events_[i]);
    driver().time_between(&milliseconds, events_[i - 1], events_[i]);
    intervals.push_back(milliseconds);
  }
  return intervals;
}

void Timeline::reserve(std::size_t marks) {
  while (events_.size() < marks) {
    EventHandle event = nullptr;
    driver().create_event(&event, 0);
    events_.push_back(event);
  }
}

double milliseconds_of(const std::function<void()>& work) {
  const Queue queue(default_ordinal());
  Timeline timeline(queue);
  timeline.reserve(2);
  timeline.mark();
  work();
  timeline.mark();
  return timeline.take_intervals().front();
}

}  // namespace texc::runtime::cuda
