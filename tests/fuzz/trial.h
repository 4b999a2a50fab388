#pragma once

// A trial is the text of a `.te` file. Its comments say how to build it, and what to run it on:
//
//     # trial: cpu=znver4 threads=3 dynamic data=extremes seed=7 strided constant=X2
//     #: size n = 17
//
// Without any of those words a trial is simpler, which is how they are shrunk.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::fuzz {

inline constexpr std::string_view settings_prefix = "# trial:";
inline constexpr std::string_view size_prefix = "#: size";

/// What the inputs hold.
enum class Data : std::uint8_t {
  Small,      ///< Integers near zero, on which most float arithmetic is exact.
  Fractions,  ///< Floats near one with all their digits, and integers of any size.
  Extremes,   ///< Small ones, and among them NaN, infinities and the ends of each type.
  Scaled,     ///< Floats of very different magnitudes, and zeros of either sign between them.
};

struct Trial {
  Program program;
  Sizes sizes;
  /// `cuda`, `cpu=`, `arch=`, `threads=` and `repeatable`. Its sizes are empty with `dynamic`.
  BuildOptions options = {.threads = 1, .cache = false};
  /// `automatic`: its schedule is one that the compiler wrote, for other sizes.
  bool is_automatic = false;
  /// `data=fractions`, `data=extremes` or `data=scaled`, and `seed=`.
  Data data = Data::Small;
  std::uint64_t seed = 0;
  /// `bad_index`: some inputs that index a tensor hold a value outside it.
  bool has_bad_index = false;
  /// `strided`: arguments may be transposed, reversed, spread out or broadcast.
  bool is_strided = false;
  /// `in_place`: an output shares the memory of an input of its type and shape.
  bool is_in_place = false;

  /// `large.n=5000`: the trial is only scheduled, as if for these sizes, and is not run.
  Sizes large_sizes;

  /// Each input that a `constant=` names becomes a constant of the program.
  explicit Trial(const std::string& text);

  std::vector<std::int64_t> shape_of(const Tensor& tensor) const;
};

/// The value of an extent.
std::int64_t value_of(const Expr& extent, const Sizes& sizes);

/// The tensor that `statements`, which have no `output`, define under this name.
Tensor tensor_in(const std::string& statements, const std::string& name);

/// Tells the process that watches this one how the work goes.
using Report = std::function<void(std::string_view topic, std::string_view text)>;

}  // namespace texc::fuzz
