// A member cannot be divided out of the product if it is 0, infinite or NaN, or if the product is
// out of range. So the others' product is that of three parts: the regular members, the zeros, and
// those that are not finite.

#include "ir/gradient/product_slopes.h"

#include <limits>
#include <string>
#include <vector>

#include "ir/gradient/float_range.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

/// A function of one member.
using OfMember = std::function<Expr(const Member&)>;

/// The sum of `f` over the members of a group but one.
OfMember sum_of_others(const Tally& tally, const OfMember& f, const std::string& part) {
  return [f, total = tally(f, sum, part, {})](const Member& m) { return total(m.at) - f(m); };
}

OfMember count_of_others(const Tally& tally, Expr (*holds)(const Expr&), const std::string& part) {
  const auto count = [holds](const Member& m) { return cast(holds(m.value), Int64); };
  return sum_of_others(tally, count, part);
}

/// The member in `float64`, or only its sign if it cannot be divided out.
Expr regular(const Member& m) {
  const Expr& x = m.value;
  return cast(select(x != 0 && isfinite(x), x, select(x < 0, -1, constant(1, x.dtype()))), Float64);
}

/// For `float32` members, a product that leaves the range of `float64` leaves every slope out of
/// range too. `float64` members have no wider type, and fall back on logarithms.
OfMember regular_others(const Tally& tally, DType dtype) {
  const PerGroup product = tally(regular, prod, "regular", {});
  auto quotient = [product](const Member& m) { return product(m.at) / regular(m); };
  if (dtype != Float64) return quotient;
  const auto sign_of = [](const Member& m) { return sign(regular(m)); };
  const PerGroup signs = tally(sign_of, prod, "signs", {});
  const OfMember logarithm =
      sum_of_others(tally, [](const Member& m) { return log2(abs(regular(m))); }, "logarithms");
  return [=](const Member& m) {
    return select(is_normal(product(m.at)), quotient(m),
                  signs(m.at) * sign_of(m) * exp2(logarithm(m)));
  };
}

/// The product of the other zeros, given their count. It is 0, but higher derivatives need its
/// slopes. Newton's identities give it from sums of powers, out of which a member can be taken.
std::function<Expr(const Member&, const Expr& count)> other_zeros(const Tally& tally) {
  // A product of more zeros than this matters only to a gradient of the fifth order. It is stood in
  // for by a power whose next derivative is infinite, so that no wrong number comes out.
  constexpr int most = 3;
  const auto zero = [](const Member& m) { return select(m.value == 0, m.value, 0); };
  const PerGroup many =
      tally(zero, sum, "many_zeros", [](const Expr& total) { return pow(total, most + 0.5); });
  std::vector<OfMember> power_sums;
  for (int power = 1; power <= most; ++power) {
    const auto raised = [=](const Member& m) { return pow(zero(m), power); };
    power_sums.push_back(sum_of_others(tally, raised, "zeros_" + std::to_string(power)));
  }
  return [=](const Member& m, const Expr& count) {
    std::vector<Expr> products{1};  // Of no zero, of one, and so on.
    Expr result = many(m.at);
    for (int n = 1; n <= most; ++n) {
      Expr total = products[0] * power_sums[n - 1](m);
      for (int i = 1; i < n; ++i) total = products[i] * power_sums[n - 1 - i](m) - total;
      products.push_back(total * (1.0 / n));
      result = select(count == n, products.back(), result);
    }
    return result;
  };
}

}  // namespace

Share product_share(const Tally& tally, DType dtype) {
  const OfMember regulars = regular_others(tally, dtype);
  const OfMember zero_count =
      count_of_others(tally, [](const Expr& x) { return x == 0; }, "zero_count");
  const auto zeros = other_zeros(tally);
  const OfMember unbounded_count =
      count_of_others(tally, [](const Expr& x) { return !isfinite(x); }, "unbounded_count");
  // Infinity, or NaN if any member is.
  const PerGroup unbounded =
      tally([](const Member& m) { return select(isfinite(m.value), 0, abs(m.value)); }, sum,
            "unbounded", {});

  return [=](const Member& m, const Adjoint& d) {
    constexpr double greatest = std::numeric_limits<double>::max();
    const Expr with_zeros = clamp(regulars(m), -greatest, greatest) * zeros(m, zero_count(m));
    const Expr bounded = cast(select(zero_count(m) == 0, regulars(m), with_zeros), dtype);
    return d.with(scaled(d, select(unbounded_count(m) == 0, bounded, bounded * unbounded(m.at))));
  };
}

}  // namespace texc::ir
