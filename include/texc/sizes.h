#pragma once

#include <optional>
#include <string>
#include <vector>

#include "texc/tensor.h"

namespace texc {

/// The symbolic sizes that decide the value of `e`. Nothing if it also uses an axis or a tensor.
std::optional<std::vector<Expr>> sizes_of(const Expr& e);
/// Whether `e` uses an axis that no reduction within it runs through.
bool has_free_axes(const Expr& e);

/// `x`, in a program whose sizes must meet `condition`: now if that is decided, or else at each
/// call. Each `{}` in `message` shows the next of `values`.
Tensor require(const Tensor& x, const Expr& condition, const std::string& message,
               const std::vector<Expr>& values = {});

}  // namespace texc
