#include "ops/library.h"
#include "ops/means.h"
#include "ops/rows.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

using Definition = std::function<Tensors(const Call&)>;

Rows rows_of(const Call& call) {
  const Tensor& x = call.input(0);
  const auto axes = call.has("axis") ? call.integers("axis") : axis_range(0, x.rank());
  return {x.shape(), dimensions(axes, x.rank())};
}

Operator reduction(const char* name, const char* summary, Definition define) {
  return {name,
          summary,
          {"x"},
          {{"axis", Kind::Integers, none()}, {"keepdims", Kind::Flag, false}},
          std::move(define)};
}

Definition with_reducer(const Reducer& reducer) {
  return [&reducer](const Call& call) {
    const auto row = [&](const Indices& at, const Axes& k) {
      return reducer(call.input(0)(at), k);
    };
    return Tensors{rows_of(call).reduce(call.name(), row, call.flag("keepdims"))};
  };
}

Tensors mean(const Call& call) {
  const Tensor& x = call.input(0);
  expect_numbers(x);
  const Rows rows = rows_of(call);
  const auto row = [&](const Indices& at, const Axes& k) {
    return Mean(x.dtype(), rows.length()).over(x(at), k, rows.length());
  };
  return {rows.reduce(call.name(), row, call.flag("keepdims"))};
}

Tensors logsumexp(const Call& call) {
  const Tensor& x = call.input(0);
  expect_float(x);
  const Rows rows = rows_of(call);
  // An infinite peak is not subtracted, as that would give NaN.
  const Tensor shift = rows.reduce(call.name("shift"), [&](const Indices& at, const Axes& k) {
    const Expr peak = max(widened(x(at)), k);
    return select(isfinite(peak), peak, 0);
  });
  const auto row = [&](const Indices& at, const Axes& k) {
    const Expr peak = rows.read(shift, at);
    return cast(log(sum(exp(widened(x(at)) - peak), k)) + peak, x.dtype());
  };
  return {rows.reduce(call.name(), row, call.flag("keepdims"))};
}

Operator position(const char* name, const char* summary,
                  Expr (*find)(const Expr&, const Axis&, const Expr&)) {
  return {
      name,
      summary,
      {"x"},
      {{"axis", Kind::Integer, -1}, {"keepdims", Kind::Flag, false}, {"last", Kind::Flag, false}},
      [find](const Call& call) {
        const Tensor& x = call.input(0);
        expect_ordered(x);
        const int d = dimension(call.integer("axis"), x.rank());
        const Rows rows(x.shape(), {d});
        const auto row = [&](const Indices& at, const Axes& k) {
          if (!call.flag("last")) return find(x(at), k[0], {});
          const Expr end = x.shape()[d] - 1;
          return minimum(end - find(x(with(at, d, end - k[0])), k[0], {}), end);
        };
        return Tensors{rows.reduce(call.name(), row, call.flag("keepdims"))};
      }};
}

Tensors running(const Call& call, const Reducer& reducer, int identity) {
  const Tensor& x = call.input(0);
  const int d = dimension(call.integer("axis"), x.rank());
  const bool reverse = call.flag("reverse");
  const auto directed = [&](const Indices& at) {
    return reverse ? with(at, d, x.shape()[d] - 1 - at[d]) : at;
  };
  const std::vector<Axis> axes = axes_of(x.shape());
  const Indices at = indices_of(axes);
  const Expr value = call.flag("exclusive") ? select(at[d] > 0, x(directed(with(at, d, at[d] - 1))),
                                                     constant(identity, x.dtype()))
                                            : x(directed(at));
  const Tensor totals =
      scan(axes, value, axes[d], reducer, reverse ? call.name("reversed") : call.name());
  if (!reverse) return {totals};
  return {tabulate(x.shape(), call.name(), [&](const Indices& i) { return totals(directed(i)); })};
}

Operator cumulative(const char* name, const char* summary, const Reducer& reducer, int identity) {
  return {name,
          summary,
          {"x"},
          {{"axis", Kind::Integer, -1},
           {"exclusive", Kind::Flag, false},
           {"reverse", Kind::Flag, false}},
          [&reducer, identity](const Call& call) { return running(call, reducer, identity); }};
}

}  // namespace

std::vector<Operator> reduction_operators() {
  return {
      reduction("reduce_sum", "The sum over the given axes, or all.", with_reducer(sum)),
      reduction("reduce_prod", "The product.", with_reducer(prod)),
      reduction("reduce_min", "The least element.", with_reducer(min)),
      reduction("reduce_max", "The greatest element.", with_reducer(max)),
      reduction("reduce_any", "Whether any of some bools holds.", with_reducer(any)),
      reduction("reduce_all", "Whether all of some bools hold.", with_reducer(all)),
      reduction("reduce_mean", "The mean; that of integers rounds down.", mean),
      reduction("reduce_logsumexp", "log(sum(exp(x))), without overflow.", logsumexp),
      position("argmin", "The position of the first least element, or of the last.", argmin),
      position("argmax", "The position of the first greatest element, or of the last.", argmax),
      cumulative("cumsum", "Running sums, in linear time.", sum, 0),
      cumulative("cumprod", "Running products, in linear time.", prod, 1),
  };
}

}  // namespace texc::ops
