#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/perf_map.h"
#include "runtime/code.h"

namespace texc::codegen {

/// Links object files into this process. The memory is freed with the result's `owner`. Any
/// `labels` are told to `perf`.
runtime::Code load_object(const std::vector<std::string>& objects,
                          const std::vector<Label>& labels = {});

}  // namespace texc::codegen
