// Sums of products of narrow integers, and of quantised floats.

#include "base/diagnostics.h"
#include "fuzz/draw/stages.h"

namespace texc::fuzz {
namespace {

class Product {
 public:
  Product(Draft& draft, Words& constants)
      : draft_(draft), random_(draft.random), constants_(constants) {}

  bool add() {
    const bool slides = random_.one_in(5);
    const std::string left = factor(rows_, "i", slides);
    const std::string right = factor(columns_, "j", false);
    const std::string difference = fmt::format("({} - {})", left, right);
    const std::string term =
        is_scaled_ || !random_.one_in(6) ? left + " * " + right : difference + " * " + difference;
    const std::string name = draft_.new_name("T");
    return draft_.add_stage(
        fmt::format("compute {}[i: {}, j: {}] = sum({}({}), axis=k: 0..{})", name, to_string(rows_),
                    to_string(columns_),
                    is_scaled_ ? "float32" : random_.pick({"int32", "int32", "int32", "int64"}),
                    term, to_string(depth_)),
        {name});
  }

 private:
  /// What the second factor reads is weights.
  std::string input(DType dtype, const Shape& shape, const std::string& axis) {
    const std::string name = draft_.add_input(dtype, shape).name;
    return axis == "j" ? constants_.emplace_back(name) : name;
  }

  std::string level(const Expr& extent, const std::string& axis, bool slides) {
    const DType any = random_.pick({UInt8, UInt8, Int8, Int8, Int16});
    const DType dtype = !sums_in_int16_ ? any : axis == "i" ? UInt8 : Int8;
    if (slides) return fmt::format("{}[{} + k]", input(dtype, {extent + depth_}, axis), axis);
    if (random_.one_in(3))
      return fmt::format("({}[{}, k // 2] >> uint8(k % 2 * 4)) & 15",
                         input(UInt8, {extent, floordiv(depth_ + 1, 2)}, axis), axis);
    std::string read = random_.one_in(2)
                           ? fmt::format("{}[{}, k]", input(dtype, {extent, depth_}, axis), axis)
                           : fmt::format("{}[k, {}]", input(dtype, {depth_, extent}, axis), axis);
    if (sums_in_int16_ ? axis == "i" : !random_.one_in(3)) return read;
    return fmt::format("clamp({}, {}, {})", read, dtype == UInt8 ? 0 : -64,
                       random_.pick({63, 64, 65}));
  }

  /// One for the tensor, for each row, or for each block.
  std::string parameter(DType dtype, const Expr& extent, const std::string& axis) {
    switch (random_.below(3)) {
      case 0: return input(dtype, {}, axis) + "[]";
      case 1: return fmt::format("{}[{}]", input(dtype, {extent}, axis), axis);
      default:
        return fmt::format("{}[{}, k // {}]",
                           input(dtype, {extent, floordiv(depth_ + (block_ - 1), block_)}, axis),
                           axis, block_);
    }
  }

  std::string factor(const Expr& extent, const std::string& axis, bool slides) {
    if (is_scaled_ && axis == "i" && random_.one_in(2))
      return input(Float32, {extent, depth_}, axis) + "[i, k]";
    std::string integer = "int32(" + level(extent, axis, slides) + ")";
    if (random_.one_in(2))
      integer = fmt::format(
          "({} - int32({}))", integer,
          random_.one_in(2) ? random_.pick({"8", "128"}) : parameter(UInt8, extent, axis));
    return is_scaled_ ? fmt::format("(float32({}) * {})", integer, parameter(Float32, extent, axis))
                      : integer;
  }

  Draft& draft_;
  Random& random_;
  Words& constants_;
  bool is_scaled_ = random_.one_in(2);
  /// Bytes times weights of about seven bits, as `vpmaddubsw` takes them.
  bool sums_in_int16_ = random_.one_in(3);
  int block_ = random_.pick({8, 16, 32});
  Expr depth_ =
      random_.one_in(3) ? draft_.draw_extent({400}) : Expr(block_ * random_.between(1, 4));
  Expr columns_ =
      random_.one_in(3) ? draft_.draw_extent({16, depth_}) : Expr(random_.pick({8, 19, 48, 150}));
  Expr rows_ = draft_.draw_extent({depth_, columns_});
};

/// A layer with constant weights, and windows of three taps along one to three axes.
bool add_convolution(Draft& draft, Words& constants) {
  Random& random = draft.random;
  const std::int64_t windows = random.pick({1, 2, 2, 2, 3});
  const Expr channels = Expr(windows == 3 ? 2 : random.pick({1, 5, 64}));
  const Expr outputs = Expr(windows == 3 ? 3 : random.pick({1, 19, 48}));
  Shape image{channels};
  Shape filter{outputs, channels};
  Shape spent{channels, outputs};
  Words header{"o: " + to_string(outputs)};
  Words ranges{"c: 0.." + to_string(channels)};
  Words places{"c"};
  Words taps{"o", "c"};
  Words guards;
  for (std::int64_t w = 0; w < windows; ++w) {
    spent.emplace_back(3);
    const Expr extent = spent.emplace_back(draft.draw_extent(spent));
    const int padding = random.pick({0, 1, 1, 2});
    image.push_back(extent + (2 - padding));
    filter.emplace_back(3);
    header.push_back(fmt::format("y{}: {}", w, to_string(extent)));
    ranges.push_back(fmt::format("r{}: 0..3", w));
    taps.push_back(fmt::format("r{}", w));
    places.push_back(
        fmt::format("y{} + {}{} - {}", w, random.one_in(5) ? "2 - " : "", taps.back(), padding));
    if (padding > 0) guards.push_back(places.back() + " >= 0");
  }
  std::string data = fmt::format(
      "int32({}[{}])", draft.add_input(random.pick({UInt8, Int8}), image).name, join(places, ", "));
  if (random.one_in(2))
    data = fmt::format("({} - int32({}))", data,
                       random.one_in(2) ? "100" : draft.add_input(UInt8, {}).name + "[]");
  if (!guards.empty()) data = fmt::format("select({}, {}, 0)", join(guards, " and "), data);
  constants.push_back(draft.add_input(random.pick({UInt8, Int8, Int8}), filter).name);
  const std::string name = draft.new_name("T");
  return draft.add_stage(
      fmt::format("compute {}[{}] = sum({}({} * int32({}[{}])), axis=({}))", name,
                  join(header, ", "), random.pick({"int32", "int32", "int64"}), data,
                  constants.back(), join(taps, ", "), join(ranges, ", ")),
      {name});
}

}  // namespace

bool add_narrow_product(Draft& draft, Words& constants) {
  return draft.random.one_in(4) ? add_convolution(draft, constants)
                                : Product(draft, constants).add();
}

}  // namespace texc::fuzz
