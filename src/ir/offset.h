#pragma once

#include "ir/buffer.h"

namespace texc::ir {

/// The offset in its buffer of a load with an index per dimension.
Expr offset_of(const Expr& load);

Expr elements_in(const Buffer& buffer);

}  // namespace texc::ir
