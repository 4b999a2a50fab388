#pragma once

#include <vector>

#include "ir/operator_call.h"

namespace texc::ops {

/// `apply_operator` for an operator that need not be registered. It must outlive the results.
std::vector<Tensor> apply_to(const Operator& op, const std::vector<Tensor>& inputs,
                             const Attributes& attributes, const std::vector<std::string>& names);

/// Whether the stage was made within this call, or within one that its definition made.
bool is_made_by(const ir::Stage& stage, const ir::OperatorCallPtr& record);

/// Runs the operator's definition for a call whose inputs and attributes are checked.
std::vector<Tensor> define_results(const ir::OperatorCallPtr& record);

}  // namespace texc::ops
