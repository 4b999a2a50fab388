#pragma once

// What the driver's handles point to, and the one way into the driver.

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "fault.h"
#include "machine/device_memory.h"
#include "machine/launch.h"
#include "settings.h"
#include "simulator/driver_api.h"

namespace texc::sim {

class Module;

/// A point in a stream: the end of its first `count` operations.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t count = 0;
};

struct Operation {
  std::function<void()> run;
  std::vector<Mark> waits_for;
  bool survives_fault = false;
};

/// Captured work. An executable graph is a copy of one.
struct Graph {
  std::vector<Operation> operations;
  /// What lives as long as any copy does: its allocations, and the host's user objects.
  std::vector<std::shared_ptr<void>> resources;
  bool invalidated = false;
};

struct UserObject {
  std::shared_ptr<void> resource;
};

struct Stream : std::enable_shared_from_this<Stream> {
  Context* context = nullptr;
  bool blocking = true;  ///< It takes turns with the legacy default stream.
  std::deque<Operation> pending;
  std::uint64_t done = 0;
  bool polled = false;
  Graph* capture = nullptr;  ///< Where its work goes instead, if anywhere.

  Mark end() { return {shared_from_this(), done + pending.size()}; }
};

struct Context {
  int device = 0;
  bool active = false;
  bool primary = false;
  int references = 0;
  Result error = Result::Success;  ///< A kernel's fault, which every later call returns.
  std::shared_ptr<Stream> legacy_stream;
  std::map<std::thread::id, std::shared_ptr<Stream>> thread_streams;
  /// Those with pending work, in the order in which they got it.
  std::vector<std::shared_ptr<Stream>> busy_streams;
  std::vector<Graph*> captures;  ///< Those in progress.
};

struct Event {
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  Context* context = nullptr;
  bool timed = true;
  Mark mark;                   ///< It has no stream until the event is recorded.
  std::shared_ptr<Time> time;  ///< Of the latest recording.
};

struct LoadedModule {
  Context* context = nullptr;
  std::shared_ptr<const Module> module;
  std::map<const Kernel*, Function*> functions;
};

struct Function {
  Context* context = nullptr;
  std::shared_ptr<const Module> module;
  const Kernel* kernel = nullptr;
  std::uint32_t max_dynamic_shared_bytes = 0;
  int carveout = -1;
};

struct Pool {
  int device = 0;
  bool is_default = false;
  std::uint64_t release_threshold = 0;
};

/// The live objects of a kind, so that a stale handle is an error instead of a crash.
template <class T>
class Handles {
 public:
  T* add(T object) {
    auto owner = std::make_shared<T>(std::move(object));
    return objects_.emplace(owner.get(), owner).first->second.get();
  }
  T& operator[](T* handle) const {
    if (!objects_.contains(handle))
      fail(Result::InvalidHandle, "the handle is null, or has been destroyed");
    return *handle;
  }
  void remove(T* handle) { objects_.erase(&(*this)[handle]); }
  void remove_all_of(const Context& context) {
    std::erase_if(objects_, [&](const auto& entry) { return entry.second->context == &context; });
  }

 private:
  std::map<T*, std::shared_ptr<T>> objects_;
};

struct Driver {
  std::recursive_mutex mutex;
  bool initialised = false;
  std::optional<Settings> settings;
  DeviceMemory memory;
  Counters counters{};
  std::string report;

  /// The primary contexts come first. None is ever removed.
  std::deque<Context> contexts;
  Handles<Stream> streams;
  Handles<Event> events;
  Handles<LoadedModule> modules;
  Handles<Function> functions;
  Handles<Pool> pools;
  Handles<Graph> graphs;
  Handles<UserObject> user_objects;
  std::map<int, Pool*> default_pools;
};

/// It is never destroyed, as programs call the driver while they exit.
Driver& driver();
Settings& settings();

/// Keeps `text` for `texc_sim_report`, and prints it.
void report(const std::string& text);

/// Runs the body of a call under the driver's lock, and reports the fault that it may throw.
Result enter_unchecked(const char* call, const std::function<Result()>& body);

/// The same, once `cuInit` has succeeded. The body may return nothing.
template <class Body>
Result enter(const char* call, Body body) {
  return enter_unchecked(call, [&] {
    if (!driver().initialised) return Result::NotInitialized;
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return Result::Success;
    } else {
      return body();
    }
  });
}

template <class T>
T& non_null(T* pointer) {
  if (pointer == nullptr) fail(Result::InvalidValue, "a pointer is null");
  return *pointer;
}

void check_device(int device);

/// Throws the context's sticky error, if it has one.
void check_healthy(const Context& context);

/// This thread's context, which must be healthy.
Context& current_context();

}  // namespace texc::sim
