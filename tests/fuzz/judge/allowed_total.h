#pragma once

// What a reduction may give. Each bound is centred on the result of the plain order, and has room
// only for rounding. So a reducer that is not associative must run in that order to meet it.

#include <complex>
#include <cstdint>
#include <vector>

#include "fuzz/judge/allowed_sum.h"
#include "ir/reduction.h"

namespace texc::fuzz {

using Tuple = std::vector<Allowed>;

/// A combiner, and how the rounding of its results can be bounded.
struct CombinerForm {
  enum class Kind : std::uint8_t {
    Exact,       ///< It rounds nothing, as `max` and those of integers.
    Sum,         ///< The built-in sum of floats.
    Polynomial,  ///< It only adds, multiplies and divides by constants, as `prod`.
    Other,       ///< Such as Welford's, which divides by a count.
  };
  const ir::Combiner* combiner;
  Kind kind = Kind::Exact;
  int roundings = 0;  ///< In one step.

  explicit CombinerForm(const ir::Combiner& of);
};

/// A reduction so far.
class AllowedTotal {
 public:
  AllowedTotal(const CombinerForm& form, const Tuple& initial);

  void add(Tuple operands);
  /// That of the real parts, if it is a sum.
  AllowedSum& sum() { return real_sum_; }
  Tuple result() const;

 private:
  /// A polynomial of operands that are each known to within some distance. With all signs taken as
  /// positive, it bounds the rounding error of any grouping, and how far those distances reach.
  struct Estimate {
    std::complex<long double> value;  ///< At the middle of each operand.
    long double size = 0;             ///< At the magnitudes of those middles.
    long double reach = 0;            ///< At the greatest magnitudes.
    long double ceiling = 0;  ///< The same with none below 1, which no partial result exceeds.
    bool is_integer = true;
    bool is_nan = false;

    static Estimate of(const Allowed& x);
  };

  Estimate estimate(const Expr& e, const std::vector<Estimate>& later) const;
  Allowed around(const Estimate& estimate, DType dtype) const;
  Allowed in_order(const Expr& e, const Tuple& later) const;
  void note(const Tuple& operands);

  const CombinerForm* form_;
  double steps_ = 0;
  AllowedSum real_sum_;
  AllowedSum imag_sum_;
  std::vector<Estimate> estimates_;
  Tuple totals_;
  // Of all operands so far:
  double magnitude_ = 0;
  bool has_positive_zero_ = false;
  bool has_negative_zero_ = false;
};

}  // namespace texc::fuzz
