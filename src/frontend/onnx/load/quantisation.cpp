// The quantised operators, as the plain maths that they stand for.

#include <algorithm>
#include <array>

#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/shape_arithmetic.h"
#include "frontend/onnx/load/window.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// An input of levels, with what is known of their range stated by a clip that changes nothing.
/// That lets weights of 4 bits stay so, and those of 7 use instructions that 8 would saturate.
Tensor levels_in(const OnnxNode& node, std::size_t input) {
  const Tensor& x = node.input(input);
  if (x.dtype() != Int8 && x.dtype() != UInt8) return x;
  int lowest = x.dtype() == Int8 ? -8 : 0;
  int highest = lowest + 15;
  if (node.reading().bits_of(input) == 0) {
    const std::optional<Array>& data = x.stage()->data;
    if (!data || data->size() == 0) return x;
    const auto ends = [](const auto& values) {
      const auto [least, greatest] = std::ranges::minmax(values);
      return std::pair<int, int>(least, greatest);
    };
    std::tie(lowest, highest) =
        x.dtype() == Int8 ? ends(data->values<std::int8_t>()) : ends(data->values<std::uint8_t>());
  }
  // A few ranges serve for all, so that layers still share their code.
  constexpr auto ranges =
      std::to_array<std::pair<int, int>>({{0, 15}, {-8, 7}, {-64, 64}, {0, 127}});
  for (const auto& [low, high] : ranges) {
    if (low <= lowest && highest <= high && (low >= 0 || x.dtype() == Int8))
      return node.apply("clip", {x}, {{"min", low}, {"max", high}});
  }
  return x;
}

/// A scale or a zero point. One that is the same throughout, as symmetric weights' zeros are, is a
/// single number.
Tensor parameter_in(const OnnxNode& node, std::size_t input) {
  const Tensor& x = node.input(input);
  const std::optional<Array>& data = x.stage()->data;
  if (!data || data->size() == 0) return levels_in(node, input);
  const Expr first = constant_at(*data, 0);
  for (std::int64_t i = 1; i < data->size(); ++i) {
    if (!constant_at(*data, i).same_as(first)) return levels_in(node, input);
  }
  return filled(node, {}, first, x.dtype());
}

Attributes granularity(const OnnxNode& node) {
  // The forms in ONNX Runtime's domain are those of opset 13, with further types.
  const int since = node.reading().node.domain.empty() ? 13 : 1;
  return {{"axis", integer_since(node, "axis", since, 1)},
          {"block", integer_since(node, "block_size", 21)}};
}

Tensors load_quantize(const OnnxNode& node) {
  ignore_attribute(node, "saturate", 19);
  Tensors inputs{node.input(0), parameter_in(node, 1)};
  if (integer_since(node, "precision", 23) == element_type_of(Float64))
    inputs[1] = cast_to(node, inputs[1], Float64);
  if (!is_float(inputs[1].dtype())) inputs[1] = cast_to(node, inputs[1], Float64);
  Attributes attributes = granularity(node);
  int bits = node.reading().bits_of(2);
  if (node.has_input(2)) inputs.push_back(parameter_in(node, 2));
  if (const std::int64_t type = integer_since(node, "output_dtype", 21); type != 0) {
    attributes.emplace_back("dtype", dtype_for(type, "the result"));
    bits = narrow_bits_of(type);
  }
  if (bits > 0) attributes.emplace_back("bits", node.reading().result_bits = bits);
  return {node.apply("quantize", inputs, attributes)};
}

Tensors load_dequantize(const OnnxNode& node) {
  Tensors inputs{levels_in(node, 0), parameter_in(node, 1)};
  if (node.has_input(2)) inputs.push_back(parameter_in(node, 2));
  const DType dtype = node.opset() >= 23 ? type_attribute(node, "output_dtype", inputs[1].dtype())
                                         : inputs[1].dtype();
  return {cast_to(node, node.apply("dequantize", inputs, granularity(node)), dtype)};
}

Tensors load_dynamic_quantize(const OnnxNode& node) {
  return apply_all(node, "quantize_dynamic", {node.input(0)}, {}, 3);
}

/// A parameter that is a vector runs along the dimension that is so far from the end.
Tensor along(const OnnxNode& node, std::size_t input, int from_end) {
  Tensor x = parameter_in(node, input);
  if (x.rank() != 1) return x;
  return reshaped(
      node, x,
      ops::is_constant(x.shape()[0], 1) ? Shape() : ops::with(Shape(from_end, 1), 0, x.shape()[0]));
}

/// Levels less their zero point, as `int32`.
Tensor centred(const OnnxNode& node, std::size_t input, std::size_t zero, int from_end) {
  ops::expect_integers(node.input(input));
  const Tensor levels = cast_to(node, levels_in(node, input), Int32);
  return node.has_input(zero)
             ? node.apply("subtract", {levels, cast_to(node, along(node, zero, from_end), Int32)})
             : levels;
}

Tensors load_matmul_integer(const OnnxNode& node) {
  return {
      node.apply("matmul", stretched(node, {centred(node, 0, 2, 2), centred(node, 1, 3, 1)}, 2))};
}

Tensors load_conv_integer(const OnnxNode& node) {
  return {convolved(node, {centred(node, 0, 2, 1), centred(node, 1, 3, node.input(1).rank())})};
}

/// The two QLinear operators have their scales and the result's zero point at the same inputs.
Tensors requantised(const OnnxNode& node, const Tensor& sums, int left_from_end,
                    int right_from_end) {
  const auto scale = [&](std::size_t input, int from_end) {
    return cast_to(node, along(node, input, from_end), Float32);
  };
  const Tensor both = node.apply("multiply", {scale(1, left_from_end), scale(4, right_from_end)});
  const Tensor scaled = node.apply(
      "multiply",
      {cast_to(node, sums, Float32), node.apply("divide", {both, scale(6, left_from_end)})});
  return {node.apply("quantize", {scaled, filled(node, {}, 1, Float32), parameter_in(node, 7)},
                     {{"axis", -left_from_end}})};
}

Tensors load_qlinear_matmul(const OnnxNode& node) {
  return requantised(
      node,
      node.apply("matmul", stretched(node, {centred(node, 0, 2, 2), centred(node, 3, 5, 1)}, 2)), 2,
      1);
}

Tensors load_qlinear_conv(const OnnxNode& node) {
  Tensors inputs{centred(node, 0, 2, 1), centred(node, 3, 5, node.input(3).rank())};
  if (node.has_input(8)) inputs.push_back(node.input(8));
  const Tensor sums = convolved(node, inputs);
  return requantised(node, sums, 1, sums.rank() - 1);
}

Tensor unpacked(const OnnxNode& node, const Tensor& bytes, std::int64_t bits) {
  return bits == 8 ? bytes : node.apply("unpack_bits", {bytes}, {{"bits", bits}});
}

std::int64_t block_of(const OnnxNode& node, std::optional<std::int64_t> fallback) {
  const std::int64_t block = node.integer("block_size", fallback);
  if (block < 1) fail("block_size must be positive, but is {}", block);
  return block;
}

/// At accuracy level 4, and at no other, each block of the activations is rounded to `int8`.
Tensors load_matmul_n_bits(const OnnxNode& node) {
  if (node.integer("weight_prepacked", 0) != 0) fail("its weights are packed for a GPU");
  const Tensor& x = node.input(0);
  const std::int64_t bits = node.integer("bits", 4);
  const std::int64_t block = block_of(node, {});
  const Expr columns = node.integer("N");
  const Expr k = node.integer("K");
  const Expr blocks = floordiv(k + (block - 1), block);
  const Tensor levels =
      part_along(node, unpacked(node, reshaped(node, node.input(1), {columns, -1}), bits), 1, 0, k);
  Tensor zeros = filled(node, {}, 1 << (bits - 1), UInt8);
  if (node.has_input(3)) {
    zeros = reshaped(node, node.input(3), {columns, -1});
    if (zeros.dtype() == UInt8) zeros = part_along(node, unpacked(node, zeros, bits), 1, 0, blocks);
  }
  const DType wide = ir::accumulator_type(x.dtype());
  const Tensor scales = cast_to(node, reshaped(node, node.input(2), {columns, blocks}), wide);
  const Tensor weights = node.apply("dequantize", {levels, scales, zeros}, {{"block", block}});
  Tensor rows = cast_to(node, x, wide);
  if (node.integer("accuracy_level", 0) == 4)
    rows =
        node.apply("dequantize", apply_all(node, "quantize_blocks", {rows}, {{"block", block}}, 1),
                   {{"block", block}});
  const Tensor y = node.apply("matmul", {rows, transposed(node, weights, {1, 0})});
  return {cast_to(node, node.has_input(5) ? node.apply("add", {y, node.input(5)}) : y, x.dtype())};
}

Tensors load_gather_block_quantized(const OnnxNode& node) {
  const bool is_packed = node.reading().bits_of(0) == 0;
  const std::int64_t bits = node.integer("bits", 4);
  const auto levels = [&](std::size_t input) {
    return is_packed ? unpacked(node, node.input(input), bits) : levels_in(node, input);
  };
  Tensors inputs{levels(0), node.input(2)};
  ops::expect_rank(inputs[1], inputs[0].rank());
  if (node.has_input(3)) {
    inputs.push_back(
        part_along(node, levels(3), inputs[1].rank() - 1, 0, inputs[1].shape().back()));
  } else if (is_packed) {
    inputs.push_back(filled(node, {}, 1 << (bits - 1), UInt8));
  }
  const Tensor table =
      node.apply("dequantize", inputs,
                 {{"axis", node.integer("quantize_axis", 1)}, {"block", block_of(node, 128)}});
  return {node.apply("gather", {table, node.input(1)},
                     {{"axis", node.integer("gather_axis", 0)}, {"from_end", true}})};
}

}  // namespace

std::vector<OnnxLoader> quantisation_loaders() {
  return {
      {"ConvInteger", 10, load_conv_integer},
      {"DequantizeLinear", 10, load_dequantize},
      {"DynamicQuantizeLinear", 11, load_dynamic_quantize},
      {"MatMulInteger", 10, load_matmul_integer},
      {"QLinearConv", 10, load_qlinear_conv},
      {"QLinearMatMul", 10, load_qlinear_matmul},
      {"QuantizeLinear", 10, load_quantize},
      {"com.microsoft.DequantizeLinear", 1, load_dequantize},
      {"com.microsoft.GatherBlockQuantized", 1, load_gather_block_quantized},
      {"com.microsoft.MatMulNBits", 1, load_matmul_n_bits},
      {"com.microsoft.QuantizeLinear", 1, load_quantize},
  };
}

}  // namespace texc::onnx_io
