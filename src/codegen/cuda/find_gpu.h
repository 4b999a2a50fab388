#pragma once

#include <string_view>

#include "ir/target.h"

namespace texc::codegen::cuda {

/// The GPU to compile for, by an architecture's name such as "sm_90". An empty name means the
/// default device or, if there is no driver and `only_text` is wanted, sm_80. The limits are the
/// default device's if it has that architecture, and else those of a typical GPU.
ir::Gpu find_gpu(std::string_view name, bool only_text);

}  // namespace texc::codegen::cuda
