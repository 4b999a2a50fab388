#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "fuzz/judge/allowed_value.h"

namespace texc::fuzz {

/// A sum of real numbers, in any order and any grouping. Of n terms whose magnitudes add up to S,
/// it is within n roundings of S of the true sum, and exact if no partial sum needs rounding.
class AllowedSum {
 public:
  void add(Bounds term);
  /// Notes a part of a term that may be added on its own, as are those of a complex product.
  void note_part(Bounds part);
  /// Notes the factors of a term of a sum in Winograd's form along `windows` axes. Terms of one
  /// `channel` differ only in their taps, and each of their data may meet each of their weights.
  void note_in_window(const Product& term, int windows, const std::vector<std::int64_t>& channel);
  Bounds result(DType dtype) const;

 private:
  /// Numbers that are multiples of `grain`, and at most `size`.
  struct Scale {
    double size = 0;
    double grain = infinity;
  };
  struct Channel {
    Scale first_factors;
    Scale second_factors;
  };

  // -0 is the one number that adds nothing, not even a sign.
  long double low_ = -0.0L;
  long double high_ = -0.0L;
  double not_finite_ = 0;
  double count_ = 0;
  Scale partial_sums_;
  int windows_ = 0;
  std::map<std::vector<std::int64_t>, Channel> channels_;
};

}  // namespace texc::fuzz
