#pragma once

// ONNX lacks some of texc's operations, leaves some undefined at their edges, and has others for
// only a few types. These rewrite them as those that every runtime has.

#include <functional>

#include "ir/reduction.h"

namespace texc::onnx_io {

/// `float32`, `float64`, `int32` or `int64`: whichever holds `dtype`. That for `uint64` is `int64`
/// where `wraps`, as only the bits then matter, and is `uint64` itself where the order does.
DType working_type(DType dtype, bool wraps);

/// An expression that is equal to `e`, and nearer to a single node; or `e` if it is one. In the
/// result, and unlike elsewhere:
/// - `Div` on integers rounds towards zero, and a `natural` `Mod` only has no divisor of 0 or -1;
/// - a cast of an `Opaque` float to an integer is known to be in range.
Expr plain_form(const Expr& e, const std::function<bool(const Expr&)>& proves);

/// One result of an argmin or argmax, by way of min and max.
Expr plain_form(const ir::Reduction& reduction, std::size_t result);

}  // namespace texc::onnx_io
