#include "placement.h"

#include "openmp.h"

namespace texc::python {

Placed::Placed(const Placement& placement) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds a stream as an integer.
  if (placement.stream != 0) stream_.emplace(reinterpret_cast<void*>(placement.stream));
  if (placement.gpu) device_.emplace(*placement.gpu);
  if (placement.asserts) options_.emplace(cuda::CallOptions{.on_fault = cuda::OnFault::Assert});
  if (placement.threads > 0) {
    threads_.emplace(openmp_team(placement.threads));
    limit_.emplace(placement.threads);
  }
}

}  // namespace texc::python
