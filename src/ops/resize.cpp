#include "ops/resize.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/operator_call.h"
#include "ir/simplify.h"
#include "ir/typing.h"
#include "ops/library.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

enum class Coordinates : std::uint8_t {
  HalfPixel,
  Symmetric,
  PyTorch,
  Corners,
  Asymmetric,
  Centres,
  Crop
};
enum class Rounding : std::uint8_t { HalfDown, HalfUp, Down, Up };

/// If the source indices advance in a pattern whose period is at most this, vector code reads them
/// without gathers. Otherwise they come from a table.
constexpr std::int64_t longest_pattern = 8;

/// A coordinate in the source: `whole + part`, with the part from 0 up to 1.
struct Place {
  Expr whole;
  Expr part;
  Expr is_inside = true;
};

/// Resizes along one dimension.
class Resampler {
 public:
  Resampler(const Tensor& x, const Stretch& stretch, const ResizeOptions& options, std::string name)
      : x_(x),
        stretch_(stretch),
        options_(options),
        name_(std::move(name)),
        length_(x.shape()[stretch.dimension]),
        mode_(interpolation_named(options.mode)),
        coordinates_(choice_as<Coordinates>(
            "coordinates", options.coordinates,
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
             "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})) {
    if (coordinates_ == Coordinates::Crop && !stretch.first.defined())
      fail("a crop needs its bounds");
  }

  Tensor result() const { return mode_ == Interpolation::Nearest ? nearest() : filtered(); }

 private:
  /// The place of element `y` of the result is `(slope * y + offset) / denominator`.
  struct Line {
    Expr slope;
    Expr offset;
    Expr denominator;
  };

  Line line() const {
    const auto& [p, q] = stretch_.scale;
    const Expr& extent = stretch_.extent;
    switch (coordinates_) {
      case Coordinates::Symmetric: return {2 * q, length_ * p - extent * q + q - p, 2 * p};
      case Coordinates::PyTorch: return {2 * q, select(extent > 1, q - p, 0), 2 * p};
      case Coordinates::Corners:
        if (ir::provably_equal(length_ * p, extent * q)) return {length_ - 1, 0, extent - 1};
        return {(length_ - 1) * q, 0, length_ * p - q};
      case Coordinates::Asymmetric: return {q, 0, p};
      case Coordinates::Centres: return {2 * q, q, 2 * p};
      default: return {2 * q, q - p, 2 * p};
    }
  }

  /// In lowest terms, with a denominator that is visibly positive.
  Line reduced_line() const {
    const auto [slope, offset, denominator] = line();
    const Indices terms = ir::Simplifier()(Indices{slope, offset, maximum(denominator, 1)});
    std::int64_t factor = 0;
    for (const Expr& term : terms) factor = std::gcd(factor, to_integer(term).value_or(1));
    const auto lower = [&](int i) { return ir::simplify(floordiv(terms[i], factor)); };
    return {lower(0), lower(1), lower(2)};
  }

  Place place_of(const Expr& y) const {
    if (coordinates_ != Coordinates::Crop) {
      const auto [slope, offset, denominator] = reduced_line();
      const Expr numerator = slope * y + offset;
      return {ir::simplify(floordiv(numerator, denominator)),
              cast(numerator % denominator, Float64) / denominator};
    }
    const Expr first = cast(stretch_.first, Float64);
    const Expr width = cast(stretch_.last, Float64) - first;
    const Expr steps =
        cast(length_ * stretch_.scale.numerator, Float64) / stretch_.scale.denominator - 1;
    const Expr place = (first + select(steps == 0, width / 2, y * width / steps)) * (length_ - 1);
    return {cast(floor(place), Int64), place - floor(place), place >= 0 && place <= length_ - 1};
  }

  Expr rounded(const Expr& y) const {
    using enum Rounding;
    const auto rounding =
        choice_as<Rounding>("rounding", options_.rounding,
                            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    if (coordinates_ == Coordinates::Crop) {
      const Place place = place_of(y);
      const double threshold = rounding == Up ? 0.0 : rounding == Down ? 1.0 : 0.5;
      const Expr goes_up = rounding == HalfUp ? place.part >= threshold : place.part > threshold;
      return place.whole + select(goes_up, 1, 0);
    }
    const auto [slope, offset, denominator] = reduced_line();
    // What to add before the division, for each `Rounding` in order.
    const std::array<Expr, 4> biases{floordiv(denominator - 1, 2), floordiv(denominator, 2), 0,
                                     denominator - 1};
    return ir::simplify(
        floordiv(slope * y + offset + biases[static_cast<int>(rounding)], denominator));
  }

  /// A function of `y`, from a table unless its divisions are cheap.
  std::function<Expr(const Expr&)> indices(const std::function<Expr(const Expr&)>& index) const {
    const std::optional<std::int64_t> period =
        coordinates_ == Coordinates::Crop ? std::nullopt : to_integer(reduced_line().denominator);
    if (period && *period <= longest_pattern) return index;
    ir::require(length_ < 1 << 30, "an extent of {} is too long to resize", {length_});
    const Tensor table = tabulate({stretch_.extent}, name_ + "_places",
                                  [&](const Indices& at) { return cast(index(at[0]), Int32); });
    return [table](const Expr& y) { return cast(table(y), Int64); };
  }

  Expr source(const Indices& at, const Expr& index) const {
    return x_(with(at, stretch_.dimension, clamp(index, 0, length_ - 1)));
  }

  Tensor with_fill(const Element& element) const {
    return tabulate(with(x_.shape(), stretch_.dimension, stretch_.extent), name_,
                    [&](const Indices& at) {
                      if (coordinates_ != Coordinates::Crop) return element(at);
                      return select(place_of(at[stretch_.dimension]).is_inside, element(at),
                                    cast(constant(options_.fill, Float64), x_.dtype()));
                    });
  }

  Tensor nearest() const {
    const auto index = indices([&](const Expr& y) { return rounded(y); });
    return with_fill([&](const Indices& at) { return source(at, index(at[stretch_.dimension])); });
  }

  Tensor filtered() const {
    const auto& [p, q] = stretch_.scale;
    const int radius = mode_ == Interpolation::Cubic ? 2 : 1;
    // Against aliasing, a filter that shrinks is widened by as much.
    const Expr reach = ir::simplify(
        options_.antialias ? maximum(floordiv(radius * q + p - 1, maximum(p, 1)), radius) : radius);
    const Expr narrowing =
        options_.antialias ? minimum(cast(p, Float64) / q, 1) : constant(1, Float64);
    const auto weight = [&](const Expr& y, const Expr& tap) {
      const Place place = place_of(y);
      const Expr distance = abs((tap + 1 - reach - place.part) * narrowing);
      const Expr index = place.whole + tap + 1 - reach;
      const Expr value = mode_ == Interpolation::Cubic ? cubic_weight(distance, options_.cubic_a)
                                                       : maximum(1 - distance, 0);
      return options_.excludes_outside ? select(index >= 0 && index < length_, value, 0) : value;
    };
    const Axis k = axis(ir::simplify(2 * reach), "k");
    const Tensor weights =
        tabulate({k.hi(), stretch_.extent}, name_ + "_weights", [&](const Indices& at) {
          const bool is_partial = options_.antialias || options_.excludes_outside;
          return cast(
              is_partial ? weight(at[1], at[0]) / sum(weight(at[1], k), k) : weight(at[1], at[0]),
              x_.dtype());
        });
    const auto whole = indices([&](const Expr& y) { return place_of(y).whole; });
    return with_fill([&](const Indices& at) {
      const Expr& y = at[stretch_.dimension];
      const auto term = [&](const Expr& tap) {
        return source(at, whole(y) + (tap + 1 - reach)) * weights(tap, y);
      };
      if (!is_constant(reach, radius)) return sum(term(k), k);
      Expr total = term(0);
      for (int tap = 1; tap < 2 * radius; ++tap) total = total + term(tap);
      return total;
    });
  }

  const Tensor& x_;
  const Stretch& stretch_;
  const ResizeOptions& options_;
  std::string name_;
  Expr length_;
  Interpolation mode_;
  Coordinates coordinates_;
};

Tensors resize(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape size = call.sizes("size");
  expect_rank_at_least(x, static_cast<int>(size.size()));
  std::vector<Stretch> stretches;
  for (int d = x.rank() - static_cast<int>(size.size()); d < x.rank(); ++d) {
    const Expr& extent = size.end()[d - x.rank()];
    stretches.push_back({d, extent, {extent, x.shape()[d]}});
  }
  const bool antialias = call.flag("antialias");
  const bool aligns = call.flag("align_corners");
  const bool is_nearest = call.text("mode") == "nearest";
  return {resized(x, stretches,
                  {.mode = call.text("mode"),
                   .coordinates = aligns       ? "align_corners"
                                  : is_nearest ? "asymmetric"
                                               : "half_pixel",
                   .rounding = aligns ? "round_prefer_ceil" : "floor",
                   .antialias = antialias,
                   .cubic_a = antialias ? -0.5 : -0.75,
                   .excludes_outside = antialias},
                  call.name())};
}

/// The channel of the deep form that holds channel `c` of the pixel at `within` its block.
Expr deep_channel(const Call& call, const Expr& channels, const Expr& c, const Expr& within) {
  const std::int64_t block = call.integer("block");
  return call.flag("channels_first") ? c * (block * block) + within : within * channels + c;
}

std::int64_t checked_block(const Call& call) {
  expect_rank(call.input(0), 4);
  const std::int64_t block = call.integer("block");
  if (block < 1 || block > (1 << 20)) fail("block must lie from 1 to 2^20, but is {}", block);
  return block;
}

Tensors depth_to_space(const Call& call) {
  const std::int64_t block = checked_block(call);
  const Tensor& x = call.input(0);
  const Shape& from = x.shape();
  call.require(from[1] % (block * block) == 0, "{} channels do not make blocks of {}",
               {from[1], block * block});
  const Expr channels = ir::simplify(floordiv(from[1], block * block));
  return {tabulate(
      {from[0], channels, from[2] * block, from[3] * block}, call.name(), [&](const Indices& at) {
        return x(at[0], deep_channel(call, channels, at[1], at[2] % block * block + at[3] % block),
                 floordiv(at[2], block), floordiv(at[3], block));
      })};
}

Tensors space_to_depth(const Call& call) {
  const std::int64_t block = checked_block(call);
  const Tensor& x = call.input(0);
  const Shape& from = x.shape();
  for (const int d : {2, 3})
    call.require(from[d] % block == 0, "an extent of {} is no multiple of {}", {from[d], block});
  const Shape shape{from[0], from[1] * (block * block), floordiv(from[2], block),
                    floordiv(from[3], block)};
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    const bool is_first = call.flag("channels_first");
    const Indices parts =
        unraveled(at[1], is_first ? Shape{from[1], block, block} : Shape{block, block, from[1]});
    return x(at[0], parts[is_first ? 0 : 2], at[2] * block + parts[is_first ? 1 : 0],
             at[3] * block + parts[is_first ? 2 : 1]);
  })};
}

}  // namespace

Interpolation interpolation_named(const std::string& mode) {
  return choice_as<Interpolation>("mode", mode, {"nearest", "linear", "cubic"});
}

Expr cubic_weight(const Expr& distance, double a) {
  const Expr& d = distance;
  return select(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1,
                select(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

Tensor resized(const Tensor& x, std::vector<Stretch> stretches, const ResizeOptions& options,
               const std::string& name) {
  std::erase_if(stretches, [&](const Stretch& stretch) {
    return !stretch.first.defined() && options.coordinates != "tf_half_pixel_for_nn" &&
           ir::provably_equal(stretch.scale.numerator, stretch.scale.denominator);
  });
  const auto converted = [&](const Tensor& from, DType dtype, const std::string& called) {
    return tabulate(from.shape(), called, [&](const Indices& at) {
      return cast(is_integer(dtype) ? round(from(at)) : from(at), dtype);
    });
  };
  expect_ordered(x);
  const bool is_exact = options.mode == "nearest" || x.dtype() == Float32 || x.dtype() == Float64;
  Tensor result =
      is_exact ? x
               : converted(x, is_integer(x.dtype()) && size_of(x.dtype()) > 2 ? Float64 : Float32,
                           name + "_wide");
  // The last dimension goes first: it is the costly one, as its source indices differ within a
  // vector, and an image that grows is smallest at the start.
  std::ranges::sort(stretches, std::greater(), &Stretch::dimension);
  for (const Stretch& stretch : stretches) {
    ir::require(stretch.extent == 0 || x.shape()[stretch.dimension] > 0,
                "an empty dimension cannot be resized", {});
    const bool is_last = is_exact && &stretch == &stretches.back();
    result = Resampler(result, stretch, options,
                       is_last ? name : fmt::format("{}_along{}", name, stretch.dimension))
                 .result();
  }
  return is_exact ? result : converted(result, x.dtype(), name);
}

std::vector<Operator> resize_operators() {
  const std::vector<Operator::Parameter> blocks{{"block", Kind::Integer},
                                                {"channels_first", Kind::Flag, true}};
  return {
      {"resize",
       R"(The last dimensions at a new size, as PyTorch's interpolate; mode may be "linear" or "cubic".)",
       {"x"},
       {{"size", Kind::Sizes},
        {"mode", Kind::Text, "nearest"},
        {"align_corners", Kind::Flag, false},
        {"antialias", Kind::Flag, false}},
       resize},
      {"depth_to_space",
       "Makes a block of pixels of each pixel's channels, as PyTorch's pixel_shuffle.",
       {"x"},
       blocks,
       depth_to_space},
      {"space_to_depth", "The inverse of depth_to_space.", {"x"}, blocks, space_to_depth},
  };
}

}  // namespace texc::ops
