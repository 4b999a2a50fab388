#pragma once

#include "texc/host.h"

namespace texc::python {

/// A parallel-for on a team of this many of the OpenMP threads that PyTorch has loaded. Both they
/// and texc's own spin for a while after a loop, so two sets would slow each other.
///
/// It is empty if PyTorch has no such threads, and in a forked child. There, OpenMP would wait for
/// ever for the threads of the parent.
ParallelFor openmp_team(int threads);

}  // namespace texc::python
