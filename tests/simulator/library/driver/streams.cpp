// Streams and events.

#include "driver/queue.h"

namespace texc::sim {

Result cuStreamCreate(Stream** stream, unsigned flags) {
  return enter(__func__, [&] {
    if (flags > kStreamNonBlocking) fail(Result::InvalidValue, "unknown flags {:#x}", flags);
    Stream made;
    made.context = &current_context();
    made.blocking = flags != kStreamNonBlocking;
    non_null(stream) = driver().streams.add(std::move(made));
  });
}

Result cuStreamDestroy_v2(Stream* stream) {
  return enter(__func__, [&] { driver().streams.remove(stream); });
}

Result cuStreamGetCtx(Stream* stream, Context** context) {
  return enter(__func__, [&] { non_null(context) = find_stream(stream).context; });
}

Result cuStreamQuery(Stream* stream) {
  return enter(__func__, [&] { return poll(find_stream(stream).end()); });
}

Result cuStreamSynchronize(Stream* stream) {
  return enter(__func__, [&] {
    // An empty operation brings in the streams that this one takes turns with.
    Stream& found = find_stream(stream);
    enqueue(found, {});
    synchronise(found.end());
  });
}

Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned /*flags*/) {
  return enter(__func__, [&] {
    Stream& found = find_stream(stream);
    const Mark& mark = driver().events[event].mark;
    if (mark.stream != nullptr) enqueue(found, {.waits_for = {mark}});
  });
}

Result cuEventCreate(Event** event, unsigned flags) {
  return enter(__func__, [&] {
    non_null(event) = driver().events.add(
        {.context = &current_context(), .timed = (flags & kEventDisableTiming) == 0});
  });
}

Result cuEventDestroy_v2(Event* event) {
  return enter(__func__, [&] { driver().events.remove(event); });
}

Result cuEventRecord(Event* event, Stream* stream) {
  return enter(__func__, [&] {
    Stream& found = find_stream(stream);
    if (driver().events[event].context != found.context)
      fail(Result::InvalidHandle, "the event and the stream belong to different contexts");
    event->time = std::make_shared<Event::Time>();
    enqueue(found, {[time = event->time] { *time = std::chrono::steady_clock::now(); }});
    event->mark = found.end();
  });
}

Result cuEventQuery(Event* event) {
  return enter(__func__, [&] {
    return driver().events[event].mark.stream != nullptr ? poll(event->mark) : Result::Success;
  });
}

Result cuEventSynchronize(Event* event) {
  return enter(__func__, [&] {
    if (driver().events[event].mark.stream != nullptr) synchronise(event->mark);
  });
}

/// This is how long the simulation took, which says nothing of a GPU.
Result cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
  return enter(__func__, [&] {
    for (Event* event : {start, end}) {
      check_healthy(*driver().events[event].context);
      if (!event->timed || event->time == nullptr)
        fail(Result::InvalidHandle, "an event has not been recorded with timing");
    }
    if (!*start->time || !*end->time) return Result::NotReady;
    non_null(milliseconds) =
        std::chrono::duration<float, std::milli>(**end->time - **start->time).count();
    return Result::Success;
  });
}

Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

}  // namespace texc::sim
