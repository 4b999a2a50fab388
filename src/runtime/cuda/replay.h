#pragma once

// A launch costs the host several microseconds, which is more than many of a model's take to run.
// A call that keeps coming back with the same addresses and sizes therefore becomes one CUDA graph.
// That is built node by node: a capture would make other threads' waits for the device fail.

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// A call's work as a graph, with scratch memory of its own.
class Recording {
 public:
  explicit Recording(const Queue& queue);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// Where its launches report failed checks, once `fault_record` has chosen that.
  std::optional<Array>& fault() { return fault_; }
  bool is_complete() const { return executable_ != nullptr; }

  Address allocate(const Queue& queue, std::size_t bytes);
  /// Later nodes may have the memory again.
  void release(Address address);
  void add(const KernelNode& launch);
  void add_zeros(Address address, std::size_t bytes);

  /// Nothing can be added after the first.
  void launch(const Queue& queue);

 private:
  const Gpu& gpu_;
  std::optional<Array> fault_;
  GraphHandle graph_ = nullptr;
  NodeHandle last_ = nullptr;
  ExecutableGraphHandle executable_ = nullptr;
  std::map<Address, Array> memory_;
  std::multimap<std::size_t, Address> unused_;  ///< By size.
};

/// The latest kinds of call to one kernel on one device.
class Replays {
 public:
  /// All that the work of a call depends on.
  using Key = std::vector<std::uint64_t>;

  /// Launches the graph for such a call, if it has been noted often enough. `prepare` comes first,
  /// and adds the work unless the recording is complete.
  bool replay(const Queue& queue, const Key& key, const std::function<void(Recording&)>& prepare);
  /// Notes a call that has been made launch by launch, and the most scratch memory that it held.
  void note(Key key, std::size_t scratch_bytes);

 private:
  struct Entry {
    Key key;
    int calls = 0;
    std::unique_ptr<Recording> recording = nullptr;
  };
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace texc::runtime::cuda
