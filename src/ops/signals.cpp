// Fourier transforms. A complex signal has a last dimension of 2, and a real one of 1. They are
// computed in `float64`, so that a frequency which is absent comes out as nearly 0.

#include <numbers>

#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

/// A transform up to this length is one product. A longer one is split, if its length has factors.
constexpr std::int64_t largest_radix = 32;

/// From this length on, a table of the whole DFT matrix would take more memory than the signal.
constexpr std::int64_t least_untabled_length = 512;

/// What part `from` of a number adds to part `to` of its product with `exp(2 pi i turns / length)`.
Expr rotation(const Expr& turns, const Expr& length, const Expr& from, const Expr& to) {
  const Expr angle = cast(turns % length, Float64) * (2 * std::numbers::pi) / length;
  return select(from == to, cos(angle), select(from == 0, sin(angle), -sin(angle)));
}

class Transform {
 public:
  Transform(std::string name, bool is_inverse)
      : name_(std::move(name)), sign_(is_inverse ? 1 : -1) {}

  /// Of each row of `x[..., length, parts]`.
  Tensor operator()(const Tensor& x) const {
    const int along = x.rank() - 2;
    const Expr& length = x.shape()[along];
    const std::int64_t radix = radix_for(to_integer(length).value_or(0));
    if (radix == 1) return product(x);

    // With j = j1 * rest + j2 and k = k2 * radix + k1, the sum over j1 comes first.
    const Expr rest = floordiv(length, radix);
    const Shape batch = part_of(x.shape(), 0, along);
    const Tensor columns = product(tabulate(
        joined(batch, {rest, radix, x.shape().back()}), name_ + "_columns", [&](const Indices& at) {
          return x(joined(part_of(at, 0, along), {at[along + 1] * rest + at[along], at.back()}));
        }));
    const Tensor turns = tabulate({2, radix, rest, 2}, name_ + "_turns", [&](const Indices& at) {
      return rotation(sign_ * at[1] * at[2], length, at[0], at[3]);
    });
    const Tensor rows =
        (*this)(tabulate(joined(batch, {radix, rest, 2}), name_ + "_rows", [&](const Indices& at) {
          const auto term = [&](int part) {
            return columns(joined(part_of(at, 0, along), {at[along + 1], at[along], part})) *
                   turns(joined({part}, part_of(at, along)));
          };
          return term(0) + term(1);
        }));
    return tabulate(joined(batch, {length, 2}), name_ + "_joined", [&](const Indices& at) {
      return rows(joined(part_of(at, 0, along),
                         {at[along] % radix, floordiv(at[along], radix), at.back()}));
    });
  }

 private:
  static std::int64_t radix_for(std::int64_t length) {
    if (length <= largest_radix) return 1;
    std::int64_t radix = largest_radix;
    while (length % radix != 0 || radix * radix > 2 * length) --radix;
    return radix;
  }

  Tensor product(const Tensor& x) const {
    const int along = x.rank() - 2;
    const Expr& length = x.shape()[along];
    const Tensor roots = tabulate({length, 2, 2}, name_ + "_roots", [&](const Indices& at) {
      return rotation(sign_ * at[0], length, at[1], at[2]);
    });
    Element factor = [&](const Indices& at) { return roots(at[0] * at[2] % length, at[1], at[3]); };
    if (to_integer(length).value_or(least_untabled_length) < least_untabled_length)
      factor = wide_elements(
          tabulate({length, x.shape().back(), length, 2}, name_ + "_factors", factor));
    const std::vector<Axis> steps{axis(length, "j"), axis(x.shape().back(), "part")};
    return tabulate(with(x.shape(), along + 1, 2), name_ + "_sums", [&](const Indices& at) {
      return sum(x(joined(part_of(at, 0, along), indices_of(steps))) *
                     factor(joined(indices_of(steps), part_of(at, along))),
                 steps);
    });
  }

  std::string name_;
  int sign_;
};

void expect_signal(const Tensor& x) {
  expect_float(x);
  expect_rank_at_least(x, 2);
  if (!is_constant(x.shape().back(), 1) && !is_constant(x.shape().back(), 2))
    fail("the last extent of {} must be 1 or 2, but is {}", x.name(), to_string(x.shape().back()));
}

Tensors dft(const Call& call) {
  const Tensor& x = call.input(0);
  expect_signal(x);
  const int along = x.rank() - 2;
  const int d = dimension(call.integer("axis"), x.rank());
  if (d > along)
    fail("the last dimension holds the parts of each number, and cannot be transformed");
  const bool is_inverse = call.flag("inverse");
  const bool from_half = call.flag("onesided") && is_inverse;
  const Expr& given = x.shape()[d];
  const Expr length = ir::simplify(call.has("length") ? call.size("length")
                                   : from_half        ? 2 * (given - 1)
                                                      : given);
  call.require(length > 0, "the length must be positive, but is {}", {length});

  const Tensor signal = tabulate(
      with(moved(x.shape(), d, along), along, length), call.name("signal"), [&](const Indices& at) {
        // The spectrum of a real signal mirrors itself, conjugated.
        const Expr is_mirrored = from_half ? 2 * at[along] > length : Expr(false);
        const Expr place = ir::simplify(select(is_mirrored, length - at[along], at[along]));
        const Expr value =
            select(place < given, cast(x(moved(with(at, along, place), along, d)), Float64), 0);
        return from_half ? select(is_mirrored && at.back() == 1, -value, value) : value;
      });
  const Tensor spectrum = Transform(call.name(), is_inverse)(signal);
  const Expr kept = call.flag("onesided") && !is_inverse ? floordiv(length, 2) + 1 : length;
  return {tabulate(with(with(x.shape(), d, kept), along + 1, from_half ? 1 : 2), call.name(),
                   [&](const Indices& at) {
                     const Expr value = spectrum(moved(at, d, along));
                     return cast(is_inverse ? value / length : value, x.dtype());
                   })};
}

Tensors stft(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& window = call.input(1);
  expect_signal(x);
  expect_float(window);
  expect_rank(window, 1);
  const int along = x.rank() - 2;
  const Expr step = call.size("step");
  const Expr spare = x.shape()[along] - window.shape()[0];
  call.require(step > 0, "the step must be positive, but is {}", {step});
  call.require(spare >= 0, "the signal has {} samples, which is less than a window of {}",
               {x.shape()[along], window.shape()[0]});
  const Shape shape = joined(part_of(x.shape(), 0, along), {floordiv(spare, maximum(step, 1)) + 1,
                                                            window.shape()[0], x.shape().back()});
  const Tensor frames = tabulate(shape, call.name("frames"), [&](const Indices& at) {
    return cast(x(joined(part_of(at, 0, along), {at[along] * step + at[along + 1], at.back()})),
                Float64) *
           window(at[along + 1]);
  });
  const Tensor spectra = apply_operator("dft", {frames}, {{"onesided", call.flag("onesided")}},
                                        {call.name("spectra")})[0];
  return apply_operator("cast", {spectra}, {{"dtype", x.dtype()}}, {call.name()});
}

}  // namespace

std::vector<Operator> signal_operators() {
  return {
      {"dft",
       "The Fourier transform of x[..., 1 or 2 parts]; with onesided, of or to a real signal.",
       {"x"},
       {{"axis", Kind::Integer, -2},
        {"length", Kind::Size, none()},
        {"inverse", Kind::Flag, false},
        {"onesided", Kind::Flag, false}},
       dft},
      {"stft",
       "The dft of each windowed frame of x[..., time, 1 or 2 parts].",
       {"x", "window"},
       {{"step", Kind::Size}, {"onesided", Kind::Flag, true}},
       stft},
  };
}

}  // namespace texc::ops
