#pragma once

// Matches what a caller passes with what an operator declares.

#include <string>
#include <vector>

#include "texc/ops.h"

namespace texc::ops {

/// The attribute as a `.te` file spells it.
std::string describe(const Attribute& attribute);

/// `given` in the one form that its kind is stored in; an error if it is of another kind.
Attribute checked_attribute(const Operator& op, const Operator::Parameter& parameter,
                            const Attribute& given);

/// A value for each attribute of `op`, in order.
std::vector<Attribute> bind_attributes(const Operator& op, const Attributes& given);

/// The names of the first `count` inputs of `op`; an error if it cannot take that many.
std::vector<std::string> input_names(const Operator& op, std::size_t count);

}  // namespace texc::ops
