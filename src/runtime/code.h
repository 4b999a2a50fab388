#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/abi.h"
#include "runtime/groups.h"
#include "texc/tensor.h"
#include "texc/view.h"

namespace texc::runtime {

/// The function of an extern stage, and how to make views of its buffers.
struct HostCall {
  struct Argument {
    DType dtype;
    std::size_t rank;
  };
  HostFunction function;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
};

/// Machine code, and all that it needs besides its arguments.
struct Code {
  texc_entry entry = nullptr;
  std::shared_ptr<const void> owner;  ///< Keeps `entry` in memory.
  std::vector<Array> constants;
  std::vector<HostCall> host_calls;
  int threads = 1;
  GroupTable groups;
  /// Set only in a profiler's own copy. It implements `texc_runtime::probe`, so on a CPU it
  /// must not throw.
  std::function<void(std::size_t step)> on_probe;

  /// Implements `texc_runtime::take_size`. It throws to fail.
  using SizeTaker = std::function<void(std::size_t number, std::int64_t value)>;
  /// Runs it on checked, dense buffers in the order of `texc_entry`; throws what it reports.
  void run(void* const* buffers, const std::int64_t* sizes, const SizeTaker* taker = nullptr) const;
};

}  // namespace texc::runtime
