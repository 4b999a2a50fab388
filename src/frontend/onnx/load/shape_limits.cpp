#include "frontend/onnx/load/shape_limits.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/size_limits.h"
#include "frontend/onnx/load/size_formulas.h"

namespace texc::onnx_io {

void expect_workable(const Tensor& tensor) {
  if (tensor.shape().size() > max_inner_rank) {
    fail("\"{}\" has {} dimensions; the limit is {}", tensor.name(), tensor.rank(), max_inner_rank);
  }
  double elements = 1;
  for (const Expr& extent : tensor.shape()) {
    expect_short(extent);
    elements *= static_cast<double>(std::max<std::int64_t>(to_integer(extent).value_or(1), 1));
  }
  // Beyond this, sums of indices could wrap.
  if (elements > max_product_of_sizes) fail("\"{}\" has more than 2^48 elements", tensor.name());
}

}  // namespace texc::onnx_io
