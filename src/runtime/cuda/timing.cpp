#include "runtime/cuda/timing.h"

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {
namespace {

class Event {
 public:
  explicit Event(const Queue& queue) : queue_(queue) { driver().create_event(&handle_, 0); }
  ~Event() { driver().destroy_event.clean_up(handle_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record() const { driver().record_event(handle_, queue_.stream()); }

  float milliseconds_since(const Event& start) const {
    float milliseconds = 0;
    driver().wait_for_event(handle_);
    driver().time_between(&milliseconds, start.handle_, handle_);
    return milliseconds;
  }

 private:
  const Queue& queue_;
  EventHandle handle_ = nullptr;
};

}  // namespace

double milliseconds_of(const std::function<void()>& work) {
  const Queue queue(default_ordinal());
  const Event start(queue);
  const Event stop(queue);
  start.record();
  work();
  stop.record();
  return stop.milliseconds_since(start);
}

}  // namespace texc::runtime::cuda
