#include "fuzz/draw/data.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/diagnostics.h"
#include "fuzz/random.h"
#include "interpreter/scalar.h"
#include "ir/graph.h"

namespace texc::fuzz {
namespace {

using interpreter::Scalar;

/// The extent that an input indexes, if its name says so.
std::optional<std::int64_t> indexed_extent(const Tensor& input, const Trial& trial) {
  if (input.name().find("_into_") == std::string::npos) return std::nullopt;
  std::vector<Tensor> roots = trial.program.outputs;
  roots.insert(roots.end(), trial.program.inputs.begin(), trial.program.inputs.end());
  for (const ir::StagePtr& stage : ir::stages_behind(roots)) {
    for (const ir::Stage::Output& output : stage->outputs) {
      for (std::size_t d = 0; d < stage->shape.size(); ++d) {
        if (input.name().ends_with(index_suffix(output.name, d)))
          return value_of(stage->shape[d], trial.sizes);
      }
    }
  }
  return std::nullopt;
}

double draw_float(Data data, bool is_rare, Random& random) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  if (data == Data::Fractions) return static_cast<double>(random.bits() >> 11U) * 0x1p-51 - 2;
  if (data == Data::Small || !is_rare) return static_cast<double>(random.between(-3, 3));
  const double size = random.pick({nan, nan, inf, inf, inf, 0.0, 0.5, 2.5, 100.0, 65504.0, 6e-8,
                                   0x1p31, 0x1p32, 0x1p63, 0x1p64, 3e38, 1e-42, 1e308, 1e-320});
  return random.one_in(2) ? size : -size;
}

/// How the elements of one input of ill-scaled data lie.
struct Scaling {
  std::int64_t spread;  ///< Magnitudes are up to 2 to this power, either way from 1.
  bool has_outliers;    ///< Only the rare elements are spread, and the others are near 1.
  double offset;  ///< Data that is far from zero beside its spread has a variance that cancels.
  std::int64_t zeros;  ///< How many in eight are zero, as are the taps of a sparse filter.
  bool is_signed;

  Scaling(DType dtype, Random random)
      : spread(dtype == Float16 ? 6 : random.pick({4, 12, 24})),
        has_outliers(random.one_in(2)),
        offset(random.one_in(8) ? 1000 : 0),
        zeros(offset > 0 ? 0 : random.pick({0, 1, 4, 7})),
        is_signed(random.one_in(2)) {}

  double draw(bool is_rare, Random& random) const {
    const double sign = is_signed && random.one_in(2) ? -1 : 1;
    if (random.below(8) < zeros) return sign * 0.0;
    const double digits = 1 + static_cast<double>(random.bits() >> 12U) * 0x1p-52;
    const std::int64_t exponent = has_outliers && !is_rare ? 0 : random.between(-spread, spread);
    return offset + sign * std::ldexp(digits, static_cast<int>(exponent));
  }
};

std::int64_t draw_integer(DType dtype, Data data, bool is_rare, Random& random) {
  if (data == Data::Fractions) {
    const auto bits = static_cast<std::int64_t>(random.bits());
    return bits >> random.pick({0, 32, 48, 56});
  }
  if (data == Data::Small || !is_rare)
    return is_signed_integer(dtype) ? random.between(-3, 3) : random.below(5);
  const std::uint64_t sign_bit = std::uint64_t{1} << (8 * size_of(dtype) - 1);
  return static_cast<std::int64_t>(
      random.pick<std::uint64_t>({sign_bit, sign_bit - 1, sign_bit + 1, ~std::uint64_t{0}}));
}

Scalar draw_element(DType dtype, Data data, const Scaling& scaling, bool is_rare, Random& random) {
  if (dtype == Bool) return {random.below(2)};
  if (is_integer(dtype)) return {draw_integer(dtype, data, is_rare, random)};
  if (data == Data::Scaled) {
    const double real = scaling.draw(is_rare, random);
    return interpreter::rounded(dtype, real, scaling.draw(is_rare, random));
  }
  const double real = draw_float(data, is_rare, random);
  return interpreter::rounded(dtype, real, draw_float(data, is_rare && random.one_in(2), random));
}

std::int64_t draw_index(std::int64_t extent, bool is_bad, Random& random) {
  if (!is_bad) return random.below(std::max<std::int64_t>(extent, 1));
  return random.pick<std::int64_t>({-1, extent, extent, extent + 100, std::int64_t{1} << 32U,
                                    std::numeric_limits<std::int64_t>::min()});
}

}  // namespace

Array draw_data(const Tensor& input, const Trial& trial) {
  Random of_input(trial.seed);
  for (const char letter : input.name()) of_input = of_input.branch(letter);
  // One NaN hides every other fault in its sum, so some inputs must have few.
  const int rarity = of_input.pick({3, 20, 20, 200});
  const Scaling scaling(input.dtype(), of_input);
  const std::optional<std::int64_t> extent = indexed_extent(input, trial);

  const std::vector<std::int64_t> shape = trial.shape_of(input);
  Array array(input.dtype(), shape);
  for (std::int64_t offset = 0; offset < array.size(); ++offset) {
    Random random = of_input;
    std::int64_t rest = offset;
    for (std::size_t d = shape.size(); d-- > 0; rest /= shape[d])
      random = random.branch(rest % shape[d]);
    const bool is_rare = random.one_in(rarity);
    const Scalar value = extent && is_integer(input.dtype())
                             ? Scalar{draw_index(*extent, trial.has_bad_index && is_rare, random)}
                             : draw_element(input.dtype(), trial.data, scaling, is_rare, random);
    interpreter::store(input.dtype(), array.data(), offset, value);
  }
  return array;
}

std::string index_suffix(const std::string& tensor, std::size_t dimension) {
  return fmt::format("_into_{}_{}", tensor, dimension);
}

}  // namespace texc::fuzz
