// The operators whose results have a size that the data decides.

#include "ops/library.h"
#include "ops/sorting.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

/// The places in `0..length` at which a condition holds.
class Chosen {
 public:
  using Condition = std::function<Expr(const Expr& place)>;

  Chosen(const Call& call, const Expr& length, const Condition& holds)
      : call_(call),
        place_(axis(length, "i")),
        holds_(holds(place_)),
        so_far_(scan({place_}, holds_, place_, sum, call.name("so_far"))) {}

  /// How many there are up to a place, that one included.
  const Tensor& so_far() const { return so_far_; }
  Expr count() const { return select(place_.hi() > 0, so_far_(place_.hi() - 1), 0); }
  Expr size() const { return size_from(count(), call_.name("count")); }

  /// The first `rows` of them in order, and then -1.
  Tensor places(const Expr& rows) const {
    const Tensor unused = filled({rows}, -1, call_.name("unused"));
    const Expr rank = so_far_(place_) - 1;
    return scatter(unused, {rank}, place_, place_, max, call_.name("places"),
                   holds_ && rank < rows);
  }

 private:
  const Call& call_;
  Axis place_;
  Expr holds_;
  Tensor so_far_;
};

Tensors nonzero(const Call& call) {
  const Tensor& x = call.input(0);
  const Chosen chosen(call, product_of(x.shape()), [&](const Expr& place) {
    return x(unraveled(place, x.shape())) != constant(0, x.dtype());
  });
  const Expr rows = call.has("size") ? call.size("size") : chosen.size();
  const Tensor places = chosen.places(rows);
  Tensors results{tabulate({rows, x.rank()}, call.name(), [&](const Indices& at) {
    const Expr place = places(at[0]);
    const Indices index = unraveled(place, x.shape());
    const Expr coordinate = index.empty() ? place : item_at(index, at[1]);
    return call.has("size") ? select(place < 0, call.integer("fill"), coordinate) : coordinate;
  })};
  if (call.has("size")) results.push_back(filled({}, chosen.count(), call.name(1)));
  return results;
}

Tensors compress(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& mask = call.input(1);
  expect_type(mask, mask.dtype() == Bool, "bool");
  expect_rank(mask, 1);
  const int d = dimension(call.integer("axis"), x.rank());
  require_same_extent(call, x, d, mask, 0);
  const Chosen chosen(call, mask.shape()[0], [&](const Expr& place) { return mask(place); });
  const Tensor places = chosen.places(chosen.size());
  return {tabulate(with(x.shape(), d, places.shape()[0]), call.name(),
                   [&](const Indices& at) { return x(with(at, d, places(at[d]))); })};
}

Tensors unique(const Call& call) {
  const Tensor& x = call.input(0);
  const Expr length = product_of(x.shape());
  const Tensor flat = tabulate({length}, call.name("flat"),
                               [&](const Indices& at) { return x(unraveled(at[0], x.shape())); });
  const Tensors order =
      sorted_along(flat, 0, length, false, {call.name("sorted"), call.name("order")});
  const Tensor& sorted = order[0];
  // NaNs come last, and count as one value.
  const Chosen first(call, length, [&](const Expr& i) {
    return i == 0 || (sorted(i) != sorted(i - 1) && !isnan(sorted(i - 1)));
  });
  const Expr count = first.size();
  const Tensor starts = first.places(count);

  Tensors results{
      tabulate({count}, call.name(), [&](const Indices& at) { return sorted(starts(at)); })};
  if (call.flag("inverse")) {
    const Axis i = axis(length, "i");
    const Tensor ranks = scatter(compute({i}, 0, call.name("zeros")), {order[1](i)},
                                 first.so_far()(i) - 1, i, sum, call.name("ranks"));
    results.push_back(tabulate(x.shape(), call.name(results.size()),
                               [&](const Indices& at) { return ranks(raveled(at, x.shape())); }));
  }
  if (call.flag("counts")) {
    results.push_back(tabulate({count}, call.name(results.size()), [&](const Indices& at) {
      return select(at[0] + 1 < count, starts(at[0] + 1), length) - starts(at);
    }));
  }
  return results;
}

}  // namespace

std::vector<Operator> selection_operators() {
  return {
      {"nonzero",
       "The index of each element that is not 0, a row each. With size, so many rows, and the "
       "count.",
       {"x"},
       {{"size", Kind::Size, none()}, {"fill", Kind::Integer, -1}},
       nonzero},
      {"compress",
       "The slices of x along an axis at which mask holds.",
       {"x", "mask"},
       {{"axis", Kind::Integer, 0}},
       compress},
      {"unique",
       "The distinct elements in order; if asked, each element's place among them, and their "
       "counts.",
       {"x"},
       {{"inverse", Kind::Flag, false}, {"counts", Kind::Flag, false}},
       unique},
  };
}

}  // namespace texc::ops
