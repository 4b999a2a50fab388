#pragma once

#include <vector>

#include "ir/operator_call.h"

namespace texc::ops {

/// Runs the operator's definition for a call whose inputs and attributes are checked.
std::vector<Tensor> define_results(const ir::OperatorCallPtr& record);

}  // namespace texc::ops
