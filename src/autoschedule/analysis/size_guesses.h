#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "ir/walk.h"
#include "schedule/plan.h"

namespace texc::autoschedule {

/// Code for symbolic sizes must serve whatever they turn out to be, so it is priced twice.
enum class Guess : std::uint8_t {
  Large,   ///< Tensors have millions of elements, as where speed matters most.
  Modest,  ///< They have some thousands, and a batch is of one.
};

/// A tensor whose size the arguments hardly bound, such as the scores of attention, may be this
/// many times as large as the large guess.
inline constexpr double unknown_growth = 64;

/// A number that depends on the guess, such as an extent or a price.
struct ByGuess {
  double large = 0;
  double modest = 0;

  double operator[](Guess guess) const { return guess == Guess::Large ? large : modest; }
  /// Of a price. A loss of a tenth counts alike under either guess, unless the modest one takes
  /// just a few microseconds.
  double mean() const {
    constexpr double negligible_cycles = 20'000;
    return large == modest ? large
                           : std::sqrt((large + negligible_cycles) * (modest + negligible_cycles)) -
                                 negligible_cycles;
  }
  ByGuess operator+(const ByGuess& other) const {
    return {large + other.large, modest + other.modest};
  }
  ByGuess& operator+=(const ByGuess& other) { return *this = *this + other; }
};

/// What `f` gives under each guess.
ByGuess by_guess(const std::invocable<Guess> auto& f) {
  return {f(Guess::Large), f(Guess::Modest)};
}

/// The values that stand for a program's symbolic sizes.
class SizeGuesses {
 public:
  /// The sizes in `given` have those values under both guesses.
  SizeGuesses(const schedule::Plan& plan, const ir::Substitution& given);

  std::int64_t estimate(const Expr& extent, Guess guess);
  /// Whether it is the size of the batch, which is often 1.
  bool is_batch(const Expr& extent) const { return batch_.defined() && extent.same_as(batch_); }

 private:
  std::array<ir::Substitution, 2> sizes_;
  Expr batch_;
  std::array<ir::ExprMap<std::int64_t>, 2> estimates_;
};

}  // namespace texc::autoschedule
