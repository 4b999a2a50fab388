#pragma once

#include <string>

#include "runtime/code.h"

namespace texc::codegen {

/// Links an object file into this process. The memory is freed with the result's `owner`.
runtime::Code load_object(const std::string& object);

}  // namespace texc::codegen
