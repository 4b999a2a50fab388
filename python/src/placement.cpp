#include "placement.h"

#include <atomic>

#include "pytorch_library.h"

namespace texc::python {
namespace {

/// A parallel-for on the OpenMP threads that PyTorch has loaded, or none if it has no such threads.
/// Both they and texc's own spin for a while after a loop, so two sets would slow each other.
ParallelFor pytorch_threads() {
  using RunTeam = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  static auto* const run_team = pytorch_function<RunTeam>("GOMP_parallel");
  if (run_team == nullptr) return {};

  return [](std::int64_t count, const std::function<void(std::int64_t)>& task) {
    std::atomic<std::int64_t> next = 0;
    auto member = [&] {
      for (std::int64_t i = next++; i < count; i = next++) task(i);
    };
    // The team keeps its usual size, as OpenMP ends the threads that a smaller one leaves out.
    run_team([](void* body) { (*static_cast<decltype(member)*>(body))(); }, &member, 0, 0);
  };
}

}  // namespace

Placed::Placed(const Placement& placement) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds a stream as an integer.
  if (placement.stream != 0) stream_.emplace(reinterpret_cast<void*>(placement.stream));
  if (placement.gpu) device_.emplace(*placement.gpu);
  if (placement.openmp) threads_.emplace(pytorch_threads());
}

}  // namespace texc::python
