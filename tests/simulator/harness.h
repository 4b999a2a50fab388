#pragma once

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "simulator/driver_api.h"
#include "simulator/interface.h"

namespace texc::sim {

/// Throws, and so fails the test, unless a call has succeeded.
void check(Result result);

/// Whether `result` is the expected one, and the simulator's report holds each of `words`. It lifts
/// the fault, so that the test can go on.
::testing::AssertionResult reports(Result result, Result expected,
                                   const std::vector<std::string>& words);

/// Gives each test a fresh context on device 0, and the default settings.
class DriverTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static void set(const char* name, const char* value);

  Context* context = nullptr;
};

/// Skips the test where there is no NVRTC. Where TEXC_REQUIRE_NVRTC is set, it fails instead.
class KernelTest : public DriverTest {
 protected:
  void SetUp() override;
};

/// Device memory, which lives as long as the test's context. As an argument, it is its address.
template <class T>
struct Buffer {
  DevicePointer address = 0;
  std::size_t size;

  /// Uninitialised.
  explicit Buffer(std::size_t count) : size(count) {
    check(cuMemAlloc_v2(&address, count * sizeof(T)));
  }
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    check(cuMemcpyHtoD_v2(address, values.data(), size * sizeof(T)));
  }
  Buffer(std::size_t count, T value) : Buffer(std::vector<T>(count, value)) {}

  std::vector<T> read() const {
    std::vector<T> values(size);
    check(cuMemcpyDtoH_v2(values.data(), address, size * sizeof(T)));
    return values;
  }
};

struct Shape {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes = 0;
  Stream* stream = nullptr;
};

inline Shape blocks_of(unsigned blocks, unsigned threads) {
  return {{blocks, 1, 1}, {threads, 1, 1}};
}

/// The PTX for a source in which `KERNEL` stands for `extern "C" __global__ void`.
std::string compile(const std::string& source, int architecture = 80);

/// The kernel called `k`, loaded.
class Loaded {
 public:
  explicit Loaded(const std::string& ptx);

  template <class... Arguments>
  Result launch(const Shape& shape, Arguments... arguments) const {
    return launch_with(shape, {static_cast<void*>(&arguments)...});
  }

  /// Launches and waits.
  template <class... Arguments>
  Result run(const Shape& shape, const Arguments&... arguments) const {
    const Result result = launch(shape, arguments...);
    return result == Result::Success ? cuCtxSynchronize() : result;
  }

  LoadedModule* module = nullptr;
  Function* function = nullptr;

 private:
  Result launch_with(const Shape& shape, std::vector<void*> arguments) const;
};

/// Compiles `KERNEL k(parameters) { body }`, in which `t` is `threadIdx.x`.
Loaded kernel(const std::string& parameters, const std::string& body, int architecture = 80);

/// Reads them, and resets them.
texc_sim_counters take_counters();

/// `{f(0), f(1), ..., f(count - 1)}`.
template <class F>
auto tabulate(int count, F f) {
  std::vector<decltype(f(0))> values;
  for (int i = 0; i < count; ++i) values.push_back(f(i));
  return values;
}

inline std::vector<int> ascending(int count) {
  return tabulate(count, [](int i) { return i; });
}

}  // namespace texc::sim
