#pragma once

// All that compiled code knows of the world outside it. It has a C ABI, so that kernels built
// ahead of time can be served by another implementation.

#include <cstdint>

extern "C" {

struct texc_runtime;

/// Steps `begin..end` of a parallel loop. Like every function here, it returns 0 or, after a call
/// of `fail`, 1.
using texc_task = std::int32_t (*)(texc_runtime* runtime, const void* closure, std::int64_t begin,
                                   std::int64_t end);

/// A row of numbers to sort. `dtype` is a `texc::DType` of 32 or 64 bits.
struct texc_sort {
  const void* row;
  std::int64_t length;
  void* values;  ///< This and `positions` each receive the first `count` of the sorted row.
  std::int64_t* positions;
  std::int64_t count;
  std::int64_t dtype;
  std::int64_t is_descending;
};

struct texc_runtime {
  std::int32_t (*parallel_for)(texc_runtime* runtime, texc_task task, const void* closure,
                               std::int64_t begin, std::int64_t end);
  /// Scratch memory for this thread, aligned to a cache line; null after a call of `fail`. What a
  /// failing function leaves allocated is released for it.
  void* (*allocate)(texc_runtime* runtime, std::int64_t bytes);
  void (*release)(texc_runtime* runtime, void* memory);
  /// Records an error. Each `{}` in `format` takes the next of `values`.
  void (*fail)(texc_runtime* runtime, const char* format, const std::int64_t* values);
  /// Calls a host function. `extents` holds the shapes of all its buffers, one after another.
  std::int32_t (*call_host)(texc_runtime* runtime, std::int32_t function, void* const* buffers,
                            const std::int64_t* extents);
  /// Null unless the call is being profiled. It is called as each fused group starts; `step` is
  /// that group's number less the number of the one before.
  void (*probe)(texc_runtime* runtime, std::int64_t step);
  std::int32_t (*sort)(texc_runtime* runtime, const texc_sort* request);
  /// Reports a size that the kernel has computed. The runtime writes it to the kernel's `sizes`,
  /// and writes to its `buffers` the address of each output whose shape is now known.
  std::int32_t (*take_size)(texc_runtime* runtime, std::int64_t number, std::int64_t value);
};

/// A kernel. `buffers` are dense: the inputs, the outputs, then the constants.
using texc_entry = std::int32_t (*)(texc_runtime* runtime, void* const* buffers,
                                    const std::int64_t* sizes);
}
