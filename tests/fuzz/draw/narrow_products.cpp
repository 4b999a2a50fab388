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
    const DType dtype = random_.pick({UInt8, UInt8, Int8, Int8, Int16});
    if (slides) return fmt::format("{}[{} + k]", input(dtype, {extent + depth_}, axis), axis);
    if (random_.one_in(3))
      return fmt::format("({}[{}, k // 2] >> uint8(k % 2 * 4)) & 15",
                         input(UInt8, {extent, floordiv(depth_ + 1, 2)}, axis), axis);
    const std::string read =
        random_.one_in(2) ? fmt::format("{}[{}, k]", input(dtype, {extent, depth_}, axis), axis)
                          : fmt::format("{}[k, {}]", input(dtype, {depth_, extent}, axis), axis);
    return random_.one_in(3) ? fmt::format("clamp({}, {}, {})", read, dtype == UInt8 ? 0 : -64,
                                           random_.pick({63, 64, 65}))
                             : read;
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
  int block_ = random_.pick({8, 16, 32});
  Expr depth_ =
      random_.one_in(3) ? draft_.draw_extent({400}) : Expr(block_ * random_.between(1, 4));
  Expr columns_ =
      random_.one_in(3) ? draft_.draw_extent({16, depth_}) : Expr(random_.pick({8, 19, 48, 150}));
  Expr rows_ = draft_.draw_extent({depth_, columns_});
};

}  // namespace

bool add_narrow_product(Draft& draft, Words& constants) { return Product(draft, constants).add(); }

}  // namespace texc::fuzz
