#pragma once

#include <string>

#include "texc/expr.h"

namespace texc::onnx_io {

/// The note for an error that `e` causes by not being a constant, if anything would make it one.
std::string advice_on(const Expr& e);

/// An element of any type as the `int64` arithmetic that a shape may hold. What the element's own
/// type would wrap or round becomes a requirement on the sizes.
Expr as_size(const Expr& element);

/// Whether a formula equals an extent at each of many trial sizes where that extent is positive.
/// Exporters write such formulas in ways that the simplifier cannot prove equal.
bool seems_equal(const Expr& formula, const Expr& extent);

/// Throws if `e`, written out, is so long that algebra on it could take very long.
void expect_short(const Expr& e);

}  // namespace texc::onnx_io
