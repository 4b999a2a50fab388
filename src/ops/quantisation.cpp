// A quantised value is `(level - zero) * scale`. These operators say just that, and the compiler
// finds the integer products in what is done with it.

#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

/// The scale or the zero point, input `which`, for the element of input 0 at `at`.
Expr parameter_at(const Call& call, std::size_t which, const Indices& at) {
  const Tensor& x = call.input(0);
  const Tensor& parameter = call.input(which);
  if (is_constant(product_of(parameter.shape()), 1)) return parameter(Indices(parameter.rank(), 0));
  const int d = dimension(call.integer("axis"), x.rank());
  const std::int64_t block = call.integer("block");
  if (block < 0) fail("block cannot be negative, but is {}", block);
  if (block == 0) {
    expect_rank(parameter, 1);
    require_same_extent(call, parameter, 0, x, d);
    return parameter(at[d]);
  }
  expect_rank(parameter, x.rank());
  require_broadcasts(call, parameter,
                     with(x.shape(), d, ir::simplify(floordiv(x.shape()[d] + (block - 1), block))));
  return read_broadcast(parameter, with(at, d, floordiv(at[d], block)));
}

int checked_bits(std::int64_t bits, DType dtype, int least = 1) {
  const auto most = static_cast<std::int64_t>(8 * size_of(dtype));
  if (bits < least || bits > most)
    fail("bits must lie from {} to {}, but is {}", least, most, bits);
  return static_cast<int>(bits);
}

Tensors quantize(const Call& call) {
  const Tensor& x = call.input(0);
  expect_numbers(x);
  expect_float(call.input(1));
  const bool has_zero = call.inputs().size() > 2;
  const DType dtype = call.has("dtype") ? call.type("dtype")
                      : has_zero        ? call.input(2).dtype()
                                        : UInt8;
  if (!is_integer(dtype) || size_of(dtype) > 2)
    fail("the levels must be integers of at most 16 bits, but are {}", to_string(dtype));
  const int bits = checked_bits(
      call.has("bits") ? call.integer("bits") : 8 * static_cast<int>(size_of(dtype)), dtype);
  const int lowest = is_signed_integer(dtype) ? -(1 << (bits - 1)) : 0;
  const DType wide = is_float(x.dtype()) ? common_type({x, call.input(1)}) : call.input(1).dtype();
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    Expr level = round(widened(x(at), wide) / widened(parameter_at(call, 1, at), wide));
    if (has_zero) level = level + widened(parameter_at(call, 2, at), wide);
    // The cast saturates at the ends of its type.
    if (std::cmp_less(bits, 8 * size_of(dtype)))
      level = clamp(level, lowest, lowest + (1 << bits) - 1);
    return cast(level, dtype);
  })};
}

Tensors dequantize(const Call& call) {
  const Tensor& levels = call.input(0);
  expect_integers(levels);
  expect_float(call.input(1));
  const DType dtype = call.input(1).dtype();
  const DType whole = size_of(levels.dtype()) < size_of(Int32) ? Int32 : Int64;
  return {tabulate(levels.shape(), call.name(), [&](const Indices& at) {
    Expr level = levels(at);
    if (call.inputs().size() > 2) {
      const Expr zero = parameter_at(call, 2, at);
      level = is_float(zero.dtype()) ? widened(level, dtype) - widened(zero, dtype)
                                     : cast(level, whole) - cast(zero, whole);
    }
    return cast(widened(level, dtype) * widened(parameter_at(call, 1, at)), dtype);
  })};
}

/// The range takes in 0, so that padding has a level.
Tensors quantize_dynamic(const Call& call) {
  const Tensor& x = call.input(0);
  const Element element = wide_elements(x);
  const std::vector<Axis> all = axes_over(x.shape(), "k");
  const auto extreme = [&](const char* name, const Reducer& reducer) {
    return filled({}, reducer(element(indices_of(all)), all), call.name(name))();
  };
  const Expr least = minimum(extreme("least", min), 0);
  const Expr width = maximum(extreme("greatest", max), 0) - least;
  const Tensor scale = filled({}, select(width == 0, 1, width / 255), call.name(1));
  const Tensor zero = filled({}, cast(round(-least / scale()), UInt8), call.name(2));
  return {apply_operator("quantize", {x, scale, zero}, {}, {call.name()})[0], scale, zero};
}

Tensors quantize_blocks(const Call& call) {
  const Tensor& x = call.input(0);
  const Element element = wide_elements(x);
  expect_rank_at_least(x, 1);
  const int last = x.rank() - 1;
  const std::int64_t block = positive_integer(call, "block");
  // One bit is the sign.
  const int greatest = (1 << (checked_bits(call.integer("bits"), Int8, 2) - 1)) - 1;
  const Expr& length = x.shape().back();
  const Axis k = axis(block, "k");
  const Shape blocks = with(x.shape(), last, floordiv(length + (block - 1), block));
  const Tensor scale = tabulate(blocks, call.name(1), [&](const Indices& at) {
    const Expr place = at.back() * block + k;
    const Expr size = abs(element(with(at, last, place)));
    return (is_constant(length % block, 0) ? max(size, k) : max(size, k, place < length)) /
           greatest;
  });
  // A block of zeros gives NaN, which becomes the level 0.
  return {tabulate(x.shape(), call.name(),
                   [&](const Indices& at) {
                     return cast(
                         round(element(at) / scale(with(at, last, floordiv(at.back(), block)))),
                         Int8);
                   }),
          scale};
}

int checked_parts(const Call& call) {
  const std::int64_t bits = call.integer("bits");
  if (bits != 1 && bits != 2 && bits != 4 && bits != 8)
    fail("bits must be 1, 2, 4 or 8, but is {}", bits);
  expect_rank_at_least(call.input(0), 1);
  return static_cast<int>(8 / bits);
}

Tensors pack_bits(const Call& call) {
  const Tensor& x = call.input(0);
  expect_type(x, is_integer(x.dtype()) || x.dtype() == Bool, "of an integer type");
  const int parts = checked_parts(call);
  const int bits = 8 / parts;
  const int last = x.rank() - 1;
  const Expr& length = x.shape().back();
  return {tabulate(with(x.shape(), last, floordiv(length + (parts - 1), parts)), call.name(),
                   [&](const Indices& at) {
                     Expr byte = constant(0, UInt8);
                     for (int part = 0; part < parts; ++part) {
                       const Expr place = at.back() * parts + part;
                       const Expr level = cast(x(with(at, last, place)), UInt8) & ((1 << bits) - 1);
                       byte = byte | select(place < length, level << (bits * part), 0);
                     }
                     return byte;
                   })};
}

Tensors unpack_bits(const Call& call) {
  const Tensor& x = call.input(0);
  expect_type(x, x.dtype() == UInt8, "uint8");
  const int parts = checked_parts(call);
  const int bits = 8 / parts;
  const int last = x.rank() - 1;
  return {tabulate(
      with(x.shape(), last, x.shape().back() * parts), call.name(), [&](const Indices& at) {
        const Expr byte = x(with(at, last, floordiv(at.back(), parts)));
        const Expr level = (byte >> cast(at.back() % parts * bits, UInt8)) & ((1 << bits) - 1);
        const int sign = 1 << (bits - 1);
        return call.flag("signed") ? cast(cast(level ^ sign, Int32) - sign, Int8) : level;
      })};
}

}  // namespace

std::vector<Operator> quantisation_operators() {
  const Operator::Parameter along{"axis", Kind::Integer, -1};
  const Operator::Parameter block{"block", Kind::Integer, 0};
  return {
      {"quantize",
       "round(x / scale) + zero, kept within the type of zero, or within so many bits.",
       {"x", "scale", "zero?"},
       {along, block, {"dtype", Kind::Type, none()}, {"bits", Kind::Integer, none()}},
       quantize},
      {"dequantize",
       "(levels - zero) * scale, in the type of scale.",
       {"levels", "scale", "zero?"},
       {along, block},
       dequantize},
      {"quantize_dynamic",
       "uint8 levels that span the range of x, with their scale and their zero point.",
       {"x"},
       {},
       quantize_dynamic},
      {"quantize_blocks",
       "int8 levels about 0, and a scale for each block of the last axis.",
       {"x"},
       {{"block", Kind::Integer, 32}, {"bits", Kind::Integer, 8}},
       quantize_blocks},
      {"pack_bits",
       "The low bits of the elements, several to a byte along the last axis; the first is lowest.",
       {"x"},
       {{"bits", Kind::Integer, 4}},
       pack_bits},
      {"unpack_bits",
       "The inverse of pack_bits, as uint8 or else as int8.",
       {"x"},
       {{"bits", Kind::Integer, 4}, {"signed", Kind::Flag, false}},
       unpack_bits},
  };
}

}  // namespace texc::ops
