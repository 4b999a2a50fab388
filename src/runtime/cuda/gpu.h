#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/cuda/driver.h"

namespace texc::runtime::cuda {

/// Asking about a device creates no context, which would take a part of its memory.
int attribute_of(int ordinal, DeviceAttribute attribute);
std::string name_of(int ordinal);
/// The compute capability as one number: 86 for sm_86.
int architecture_of(int ordinal);
/// Throws unless there is such a device.
void check_ordinal(int ordinal);
/// The device of this thread's current context, or 0 if it has none.
int ordinal_of_current_context();

/// Makes a context current, and then restores the caller's.
class ContextScope {
 public:
  explicit ContextScope(ContextHandle context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
};

/// A device in use. texc works in its primary context, as the CUDA runtime and the libraries on it
/// do, so they can share memory and streams.
class Gpu {
 public:
  /// Opens it on first use, for the rest of the process.
  static Gpu& at(int ordinal);
  static std::vector<Gpu*> all_open();

  int ordinal() const { return ordinal_; }
  ContextHandle context() const { return context_; }
  const std::array<std::int64_t, 3>& max_grid() const { return max_grid_; }
  /// texc's own pool of stream-ordered memory; null where the device has no such pools.
  PoolHandle pool() const { return pool_; }

  /// Takes memory that work on any stream may still use. Freeing it means waiting for the whole
  /// device, so that is done for many blocks at once.
  void retire(Address address, std::size_t bytes) noexcept;
  /// Waits for the device, and frees all that was retired before.
  void wait();

 private:
  explicit Gpu(int ordinal);

  int ordinal_;
  ContextHandle context_ = nullptr;
  std::array<std::int64_t, 3> max_grid_;
  PoolHandle pool_ = nullptr;

  std::mutex mutex_;
  std::vector<Address> retired_;
  std::size_t retired_bytes_ = 0;
};

/// Runs a destructor's work in the context of `gpu`. See `DriverCall::clean_up` on its failures.
template <typename F>
void clean_up_in(const Gpu& gpu, F work) noexcept {
  const Driver& api = driver();
  if (api.push_context.attempt(gpu.context()) != Status::Success) return;
  work(api);
  ContextHandle popped = nullptr;
  api.pop_context.clean_up(&popped);
}

}  // namespace texc::runtime::cuda
