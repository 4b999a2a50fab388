#include "ops/updates.h"

#include "ops/types.h"

namespace texc::ops {

Tensor Updates::into(const Tensor& initial, const Reducer& reducer, std::string name) const {
  return scatter(initial, index, value, domain, reducer, std::move(name), where);
}

Tensor start_for(const Call& call, const Shape& shape, const Reducer& reducer, DType dtype) {
  const Expr identity = reducer.definition().identity({dtype}).front();
  return filled(shape, widened(identity, dtype), call.name("start"));
}

Tensor counts_of(const Call& call, Updates updates, const Shape& shape) {
  updates.value = 1;
  return updates.into(filled(shape, 0, call.name("count_start")), sum, call.name("count"));
}

Tensors totals_for(const Call& call, const Mean& mean, Updates updates, const Shape& shape) {
  Tensors totals;
  for (const Expr& term : mean.terms(updates.value)) {
    const std::string suffix = totals.empty() ? "" : std::to_string(totals.size());
    const Tensor start = filled(shape, constant(0, term.dtype()), call.name("start" + suffix));
    updates.value = term;
    totals.push_back(updates.into(start, sum, call.name("total" + suffix)));
  }
  return totals;
}

}  // namespace texc::ops
