#pragma once

#include "lower/loops/module.h"
#include "runtime/cuda/program.h"

namespace texc::codegen::cuda {

/// CUDA C for each launch in the module's flat entry, and the rest of that as steps for the host.
runtime::cuda::Program emit_program(const lowering::Module& module);

}  // namespace texc::codegen::cuda
