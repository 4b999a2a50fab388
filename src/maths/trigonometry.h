#pragma once

#include "ir/node.h"

namespace texc::maths {

Expr expand_sin(const Expr& x);
Expr expand_cos(const Expr& x);
Expr expand_tan(const Expr& x);

Expr expand_asin(const Expr& x);
Expr expand_acos(const Expr& x);
Expr expand_atan(const Expr& x);
Expr expand_atan2(const Expr& y, const Expr& x);

}  // namespace texc::maths
