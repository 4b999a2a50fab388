#include "runtime/cuda/replay.h"

#include <algorithm>

#include "base/byte_count.h"
#include "runtime/cuda/memory.h"

namespace texc::runtime::cuda {
namespace {

/// Making a graph costs as much as several calls, so it waits until so many have been alike.
constexpr int calls_before_recording = 2;
constexpr std::size_t most_entries = 4;
/// Each graph keeps its scratch memory. A call that needs more has launches long enough anyway.
constexpr std::size_t most_scratch_bytes = 64 << 20;

}  // namespace

Recording::Recording(const Queue& queue) : gpu_(queue.gpu()) { driver().create_graph(&graph_, 0); }

Recording::~Recording() {
  clean_up_in(gpu_, [&](const Driver& api) {
    if (executable_ != nullptr) api.destroy_executable_graph.clean_up(executable_);
    api.destroy_graph.clean_up(graph_);
  });
}

Address Recording::allocate(const Queue& queue, std::size_t bytes) {
  if (const auto fits = unused_.lower_bound(bytes); fits != unused_.end())
    return unused_.extract(fits).mapped();
  Array array = new_array_in_order(queue, UInt8, {static_cast<std::int64_t>(bytes)});
  return memory_.emplace(address_of(array.data()), array).first->first;
}

void Recording::release(Address address) {
  if (const auto own = memory_.find(address); own != memory_.end())
    unused_.emplace(byte_count(own->second), address);
}

void Recording::add(const KernelNode& launch) {
  NodeHandle before = last_;
  driver().add_launch(&last_, graph_, &before, before != nullptr ? 1 : 0, &launch);
}

void Recording::add_zeros(Address address, std::size_t bytes) {
  NodeHandle before = last_;
  const FillNode fill{.to = address, .width = bytes};
  driver().add_fill(&last_, graph_, &before, before != nullptr ? 1 : 0, &fill, gpu_.context());
}

// CUDA orders the launches of one graph, whatever their streams, so they can share its memory.
void Recording::launch(const Queue& queue) {
  if (executable_ == nullptr) driver().instantiate_graph(&executable_, graph_, 0);
  driver().launch_graph(executable_, queue.stream());
}

bool Replays::replay(const Queue& queue, const Key& key,
                     const std::function<void(Recording&)>& prepare) {
  const std::lock_guard lock(mutex_);
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end() || entry->calls < calls_before_recording) return false;
  entries_.splice(entries_.begin(), entries_, entry);
  // One that fails halfway is dropped.
  std::unique_ptr<Recording> recording = std::move(entry->recording);
  if (recording == nullptr) recording = std::make_unique<Recording>(queue);
  prepare(*recording);
  recording->launch(queue);
  entry->recording = std::move(recording);
  return true;
}

void Replays::note(Key key, std::size_t scratch_bytes) {
  if (scratch_bytes > most_scratch_bytes) return;
  const std::lock_guard lock(mutex_);
  auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) entry = entries_.insert(entry, {std::move(key)});
  ++entry->calls;
  entries_.splice(entries_.begin(), entries_, entry);
  if (entries_.size() > most_entries) entries_.pop_back();
}

}  // namespace texc::runtime::cuda
