// Graphs that are a row of operations, captured from a stream or added one by one. Every capture is
// as strict as CUDA's global mode.

#include <utility>

#include "driver/queue.h"

namespace texc::sim {
namespace {

/// A node's handle is its number, from 1.
std::uintptr_t add_node(Graph& graph, const std::uintptr_t* after, std::size_t count,
                        Operation operation) {
  const std::size_t last = graph.operations.size();
  if (count != (last > 0 ? 1 : 0) || (count > 0 && non_null(after) != last))
    fail(Result::NotSupported, "each node must come after just the one before it");
  graph.operations.push_back(std::move(operation));
  return last + 1;
}

}  // namespace

Result cuGraphCreate(Graph** graph, unsigned /*flags*/) {
  return enter(__func__, [&] { non_null(graph) = driver().graphs.add({}); });
}

Result cuGraphAddKernelNode(std::uintptr_t* node, Graph* graph, const std::uintptr_t* after,
                            std::size_t count, const KernelNode* launch) {
  return enter(__func__, [&] {
    non_null(node) =
        add_node(driver().graphs[graph], after, count, launch_operation(non_null(launch)));
  });
}

Result cuGraphAddMemsetNode(std::uintptr_t* node, Graph* graph, const std::uintptr_t* after,
                            std::size_t count, const FillNode* fill, Context* /*context*/) {
  return enter(__func__, [&] {
    if (non_null(fill).height != 1 || fill->width == 0)
      fail(Result::InvalidValue, "a fill is not one row");
    non_null(node) =
        add_node(driver().graphs[graph], after, count,
                 fill_operation(fill->to, fill->value, fill->element_bytes, fill->width));
  });
}

Result cuStreamBeginCapture_v2(Stream* stream, int /*mode*/) {
  return enter(__func__, [&] {
    Stream& found = find_stream(stream);
    if (&found == found.context->legacy_stream.get())
      fail(Result::StreamCaptureUnsupported, "the legacy stream cannot be captured");
    if (found.capture != nullptr) fail(Result::IllegalState, "the stream is capturing already");
    found.capture = driver().graphs.add({});
    found.context->captures.push_back(found.capture);
  });
}

Result cuStreamEndCapture(Stream* stream, Graph** graph) {
  return enter(__func__, [&] {
    Stream& found = find_stream(stream);
    if (found.capture == nullptr) fail(Result::IllegalState, "the stream is not capturing");
    std::erase(found.context->captures, found.capture);
    non_null(graph) = std::exchange(found.capture, nullptr);
    if (!(*graph)->invalidated) return;
    driver().graphs.remove(std::exchange(*graph, nullptr));
    fail(Result::StreamCaptureInvalidated, "an earlier call has spoiled the capture");
  });
}

Result cuStreamGetCaptureInfo_v2(Stream* stream, CaptureStatus* status, std::uint64_t* number,
                                 Graph** graph, void* nodes, std::size_t* node_count) {
  return enter(__func__, [&] {
    if (number != nullptr || nodes != nullptr || node_count != nullptr)
      fail(Result::NotSupported, "the simulator's graphs have no numbers and no nodes");
    Graph* capture = find_stream(stream).capture;
    non_null(status) = capture == nullptr     ? CaptureStatus::None
                       : capture->invalidated ? CaptureStatus::Invalidated
                                              : CaptureStatus::Active;
    if (graph != nullptr && *status == CaptureStatus::Active) *graph = capture;
  });
}

Result cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long /*flags*/) {
  return enter(__func__,
               [&] { non_null(executable) = driver().graphs.add(driver().graphs[graph]); });
}

Result cuGraphLaunch(Graph* executable, Stream* stream) {
  return enter(__func__, [&] {
    const Graph& graph = driver().graphs[executable];
    Stream& found = find_stream(stream);
    ++driver().counters.graph_launches;
    for (const Operation& operation : graph.operations) enqueue(found, operation);
    enqueue(found, {[needed_until_now = graph.resources] {}});
  });
}

Result cuGraphDestroy(Graph* graph) {
  return enter(__func__, [&] { driver().graphs.remove(graph); });
}

Result cuGraphExecDestroy(Graph* executable) { return cuGraphDestroy(executable); }

Result cuUserObjectCreate(UserObject** object, void* pointer, void (*destroy)(void*),
                          unsigned references, unsigned flags) {
  return enter(__func__, [&] {
    if (flags != kUserObjectNoDestructorSync) fail(Result::InvalidValue, "wrong flags {}", flags);
    if (references != 1) fail(Result::NotSupported, "a user object starts with one reference");
    non_null(object) = driver().user_objects.add({{pointer, &non_null(destroy)}});
  });
}

Result cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned references,
                               unsigned flags) {
  return enter(__func__, [&] {
    if (references != 1 || flags != kGraphUserObjectMove)
      fail(Result::NotSupported, "a graph can only take over a user object's one reference");
    driver().graphs[graph].resources.push_back(driver().user_objects[object].resource);
    driver().user_objects.remove(object);
  });
}

}  // namespace texc::sim
