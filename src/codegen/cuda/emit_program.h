#pragma once

#include "ir/statement.h"
#include "lower/gpu/share_launches.h"
#include "runtime/cuda/program.h"

namespace texc::codegen::cuda {

/// CUDA C for each launch of flat IR, and the rest of the function as steps for the host.
runtime::cuda::Program emit_program(const ir::Function& function,
                                    const std::vector<lowering::Original>& originals);

}  // namespace texc::codegen::cuda
