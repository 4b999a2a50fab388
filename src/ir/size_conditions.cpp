#include <algorithm>

#include "base/entry_point.h"
#include "ir/operator_call.h"
#include "ir/stage.h"
#include "ir/walk.h"
#include "texc/sizes.h"

namespace texc {

std::optional<std::vector<Expr>> sizes_of(const Expr& e) {
  return entry_point([&]() -> std::optional<std::vector<Expr>> {
    std::vector<Expr> variables = ir::collect({e}, ir::Op::Var);
    if (e->reads_memory || !std::ranges::all_of(variables, ir::is_size)) return std::nullopt;
    return variables;
  });
}

bool has_free_axes(const Expr& e) {
  return entry_point([&] { return !ir::free_variables(e).empty(); });
}

Tensor require(const Tensor& x, const Expr& condition, const std::string& message,
               const std::vector<Expr>& values) {
  return entry_point([&] {
    const auto carrier = std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{.outer = ir::OperatorScope::current()});
    const ir::OperatorScope scope(carrier);
    ir::require(condition, message, values);
    return carrier->requirements.empty() ? x : ir::copy_of(x, x.name());
  });
}

}  // namespace texc
