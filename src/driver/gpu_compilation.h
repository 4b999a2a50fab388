#pragma once

// Compiling for a GPU: from a graph to CUDA C and the host's steps, and from those to a kernel.

#include <string>

#include "driver/scheduled_program.h"
#include "runtime/cuda/image.h"
#include "runtime/cuda/program.h"
#include "runtime/executable.h"

namespace texc::driver {

/// A kernel for the GPU as plain data, with its CUDA C yet to be compiled.
struct Generated {
  Linkage linkage;
  runtime::cuda::Program program;
};

ir::Target target_for(ir::Gpu gpu, const BuildOptions& options);

/// `folded` is what `fold_constants` makes of `graph`.
Generated generate_cuda(const ir::Graph& graph, const ir::Graph& folded,
                        const BuildOptions& options, const ir::Gpu& gpu);
std::string show_for_gpu(const ir::Graph& graph, const BuildOptions& options, const ir::Gpu& gpu,
                         Form form);

/// What a `Kernel` owns, once `image` is compiled from `code`. It needs neither NVRTC nor a driver.
runtime::Executable link_cuda(Generated code, runtime::cuda::Image image);

}  // namespace texc::driver
