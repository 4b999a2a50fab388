#include "fuzz/judge/allowed_sum.h"

#include <bit>

namespace texc::fuzz {
namespace {

/// Along each window, the terms of Winograd's form add up to at most this many times the largest
/// datum times the largest weight, and pass through this many more roundings.
constexpr double winograd_growth = 8;
constexpr double winograd_roundings = 6;

/// The greatest power of two that divides a point; 0 for an interval.
double grain_of(Bounds x) {
  if (!x.is_point() || !std::isfinite(x.low)) return 0;
  if (x.low == 0) return infinity;
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::frexp(std::abs(x.low), &exponent) * 0x1p53);
  return std::ldexp(1.0, exponent - 53 + std::countr_zero(digits));
}

}  // namespace

void AllowedSum::add(Bounds term) {
  if (term.is_point() && !std::isfinite(term.low)) {
    not_finite_ += term.low;
    return;
  }
  low_ += term.low;
  high_ += term.high;
  note_part(term);
}

void AllowedSum::note_part(Bounds part) {
  ++count_;
  partial_sums_ = {partial_sums_.size + part.magnitude(),
                   std::min(partial_sums_.grain, grain_of(part))};
}

void AllowedSum::note_in_window(const Product& term, int windows,
                                const std::vector<std::int64_t>& channel) {
  const auto note = [](Scale& scale, Bounds x) {
    if (std::isfinite(x.magnitude()))
      scale = {std::max(scale.size, x.magnitude()), std::min(scale.grain, grain_of(x))};
  };
  windows_ = windows;
  Channel& factors = channels_[channel];
  note(factors.first_factors, term.first);
  note(factors.second_factors, term.second);
}

Bounds AllowedSum::result(DType dtype) const {
  if (std::isnan(not_finite_)) return {not_finite_, not_finite_};
  if (!(partial_sums_.size < largest(dtype) / 2)) return Bounds::anything();
  if (not_finite_ != 0) return {not_finite_, not_finite_};

  Scale partial = partial_sums_;
  const double growth = std::pow(winograd_growth, windows_);
  double underflow = 0;
  for (const auto& [channel, factors] : channels_) {
    const auto& [first, second] = factors;
    partial.size += growth * first.size * second.size;
    // The weights are halved along each window.
    const double finest = std::ldexp(std::min(first.grain, second.grain), -windows_);
    const double grain = finest * std::max(first.grain, second.grain);
    if (first.size > 0 && second.size > 0)
      partial.grain =
          std::min(partial.grain, std::min(finest, grain) < least_positive(dtype) ? 0 : grain);
    underflow += growth * (1 + first.size + second.size) * least_positive(dtype);
  }
  const double unit = rounding_error(dtype);
  if (partial.size * unit < partial.grain) {
    const Bounds exact{static_cast<double>(low_), static_cast<double>(high_)};
    // A scatter's -0 turns into 0 if it meets a partial sum, as those start from 0.
    return windows_ > 0 || std::signbit(exact.high) ? exact.with_either_zero() : exact;
  }
  const double relative = (count_ + winograd_roundings * windows_) * unit;
  return within(low_, high_, relative / (1 - relative) * partial.size + underflow, dtype);
}

}  // namespace texc::fuzz
