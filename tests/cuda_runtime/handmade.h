#pragma once

// Kernels from hand-written device code and steps, so that the runtime is tested alone.

#include <string>
#include <vector>

#include "runtime/code.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/program.h"
#include "support/arrays.h"
#include "texc/cuda.h"
#include "texc/kernel.h"

namespace texc::test {

/// A program from A to B, both `float32[n]`, whose steps are yet to be added.
struct Handmade {
  using Formula = runtime::Formula;
  using BufferId = runtime::cuda::BufferId;
  using Action = decltype(runtime::cuda::Step::action);

  static constexpr BufferId a = 0;
  static constexpr BufferId b = 1;
  static constexpr Formula n = 0;

  runtime::cuda::Program program;
  std::vector<Array> constants;
  std::vector<runtime::HostCall> host_calls;
  int architecture = 75;

  /// `source` may use `EACH(i)`, a loop over `0..n` that the whole grid shares.
  explicit Handmade(const std::string& source = "");

  Formula constant(std::int64_t value);
  Formula apply(runtime::Term::Op op, Formula x, Formula y);
  /// A launch of a function that takes `buffers` and n. Every program has `increment(x, y, n)`.
  runtime::cuda::Launch launch(std::string function, std::vector<BufferId> buffers);
  void add(Action action) { add_when(constant(1), std::move(action)); }
  void add_when(Formula when, Action action) { program.steps.push_back({when, std::move(action)}); }
  /// Adds the step that allocates n floats.
  BufferId add_scratch();

  Kernel kernel() const;
};

/// B = A + 1.
Kernel increment_kernel();

inline Array on_device(const Numbers& numbers) {
  return cuda::to_device(array_of(Float32, {std::ssize(numbers)}, numbers));
}
inline Numbers on_host(const View& view) { return numbers_in(cuda::to_host(view)); }

/// Another view of the memory of `whole`, from its element `first`.
inline View part_of(const View& whole, std::int64_t first, List<std::int64_t> shape,
                    List<std::int64_t> strides = {}) {
  return {static_cast<char*>(whole.data()) + first * size_of(whole.dtype()), whole.dtype(), shape,
          strides, whole.device()};
}

/// Calls a function of the driver as a host application would.
template <typename... Args>
void call_driver(const char* name, Args... args) {
  const runtime::cuda::DriverCall<Args...> call(runtime::cuda::driver().library, name);
  call(args...);
}

}  // namespace texc::test
