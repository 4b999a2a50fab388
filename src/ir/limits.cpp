#include "ir/limits.h"

#include "base/diagnostics.h"

namespace texc::ir {

void check_depth(const Expr& e, std::string_view what) {
  if (e->depth <= max_expression_depth) return;
  throw Error(
      fmt::format("{} nests {} deep; the limit is {}", what, e->depth, max_expression_depth),
      "split it into stages, or write a long sum as a reduction");
}

}  // namespace texc::ir
