#pragma once

#include <string>
#include <vector>

#include "runtime/code.h"

namespace texc::codegen {

/// Links object files into this process. The memory is freed with the result's `owner`.
runtime::Code load_object(const std::vector<std::string>& objects);

}  // namespace texc::codegen
