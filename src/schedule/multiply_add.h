#pragma once

#include "ir/node.h"

namespace texc::schedule {

/// `e` with its own float addition or subtraction fused with a product beneath it, if it has one.
Expr fuse_multiply_add(const Expr& e);

}  // namespace texc::schedule
