#include "driver/queue.h"

#include <utility>

namespace texc::sim {

Stream& find_stream(Stream* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number > kStreamPerThread) {
    check_healthy(*driver().streams[handle].context);
    return *handle;
  }
  Context& context = current_context();
  std::shared_ptr<Stream>& stream = number == kStreamPerThread
                                        ? context.thread_streams[std::this_thread::get_id()]
                                        : context.legacy_stream;
  if (stream == nullptr) stream = std::make_shared<Stream>();
  stream->context = &context;
  return *stream;
}

void enqueue(Stream& stream, Operation operation) {
  if (stream.capture != nullptr) return stream.capture->operations.push_back(std::move(operation));
  Context& context = *stream.context;
  const Stream* legacy = context.legacy_stream.get();
  for (const std::shared_ptr<Stream>& other : context.busy_streams) {
    const bool takes_turns =
        &stream == legacy ? other->blocking : other.get() == legacy && stream.blocking;
    if (takes_turns && other.get() != &stream) operation.waits_for.push_back(other->end());
  }
  if (stream.pending.empty()) context.busy_streams.push_back(stream.shared_from_this());
  stream.pending.push_back(std::move(operation));
}

void forbid_in_capture(const Context& context, const char* what) {
  if (context.captures.empty()) return;
  for (Graph* graph : context.captures) graph->invalidated = true;
  fail(Result::StreamCaptureUnsupported, "{} while a stream is capturing", what);
}

void run_until(const Mark& mark) {
  Stream& stream = *mark.stream;
  Context& context = *stream.context;
  while (stream.done < mark.count) {
    for (const Mark& earlier : stream.pending.front().waits_for) run_until(earlier);
    const Operation operation = std::move(stream.pending.front());
    stream.pending.pop_front();
    ++stream.done;
    if (stream.pending.empty()) std::erase(context.busy_streams, mark.stream);
    try {
      if (operation.run && (context.error == Result::Success || operation.survives_fault))
        operation.run();
    } catch (const Fault& fault) {
      context.error = fault.result;
      report(fault.cause);
    }
  }
}

void run_all(Context& context) {
  // The latest stream goes first, which is the order least likely to work by luck.
  while (!context.busy_streams.empty()) run_until(context.busy_streams.back()->end());
}

void synchronise(const Mark& mark) {
  forbid_in_capture(*mark.stream->context, "the host waits");
  run_until(mark);
  check_healthy(*mark.stream->context);
}

void synchronise(Context& context) {
  forbid_in_capture(context, "the host waits");
  run_all(context);
  check_healthy(context);
}

Result poll(const Mark& mark) {
  if (mark.stream->done < mark.count && !std::exchange(mark.stream->polled, true))
    return Result::NotReady;
  mark.stream->polled = false;
  synchronise(mark);
  return Result::Success;
}

}  // namespace texc::sim
