// Fourier transforms, windows and filter banks.

#include <numbers>

#include "frontend/onnx/load/loaders.h"

namespace texc::onnx_io {
namespace {

Tensors load_dft(const OnnxNode& node) {
  const std::int64_t along = node.opset() < 20   ? node.integer("axis", 1)
                             : node.has_input(2) ? constants_in({only_size(node, 2)}, "the axis")[0]
                                                 : -2;
  return {node.apply("dft", {node.input(0)},
                     {{"axis", along},
                      {"length", node.has_input(1) ? Attribute(only_size(node, 1)) : Attribute()},
                      {"inverse", node.integer("inverse", 0) != 0},
                      {"onesided", node.integer("onesided", 0) != 0}})};
}

Tensors load_stft(const OnnxNode& node) {
  // PyTorch's exporter leaves out the dimension of the parts.
  const Tensor x = node.input(0).rank() == 2
                       ? node.apply("unsqueeze", {node.input(0)}, {{"axis", 2}})
                       : node.input(0);
  ops::expect_rank(x, 3);
  const Shape frame{node.has_input(3)   ? only_size(node, 3)
                    : node.has_input(2) ? Expr(-1)
                                        : x.shape()[1]};
  const Tensor window =
      node.has_input(2) ? reshaped(node, node.input(2), frame) : filled(node, frame, 1, x.dtype());
  return {
      node.apply("stft", {x, window},
                 {{"step", only_size(node, 1)}, {"onesided", node.integer("onesided", 1) != 0}})};
}

/// `a - b * cos(t) + c * cos(2 * t)`, over one turn.
Load cosine_window(double a, double b, double c) {
  return [=](const OnnxNode& node) {
    const Expr size = only_size(node, 0);
    const Expr period = node.integer("periodic", 1) != 0 ? size : size - 1;
    const DType dtype = type_attribute(node, "output_datatype", Float32);
    return Tensors{ops::tabulate({size}, node.name(), [&](const Indices& at) {
      const Expr angle = cast(at[0], Float64) * (2 * std::numbers::pi) / period;
      return cast(a - b * cos(angle) + c * cos(2 * angle), dtype);
    })};
  };
}

/// Triangles whose corners lie evenly on the mel scale, each moved down to a bin.
Tensors load_mel_weight_matrix(const OnnxNode& node) {
  const Expr bands = only_size(node, 0);
  const Expr length = only_size(node, 1);
  const auto number = [&](std::size_t input) { return cast(scalar_input(node, input)(), Float64); };
  const Tensor corners = ops::tabulate({bands + 2}, node.name(), [&](const Indices& at) {
    const Expr low = log1p(number(3) / 700);
    const Expr hertz = 700 * expm1(low + (log1p(number(4) / 700) - low) * at[0] / (bands + 2));
    return floor(hertz * (length + 1) / number(2));
  });
  const DType dtype = type_attribute(node, "output_datatype", Float32);
  return {ops::tabulate({floordiv(length, 2) + 1, bands}, node.name(), [&](const Indices& at) {
    const Expr peak = corners(at[1] + 1);
    const Expr foot = select(at[0] < peak, corners(at[1]), corners(at[1] + 2));
    return cast(select(at[0] == peak, 1,
                       select(foot == peak, 0, maximum((at[0] - foot) / (peak - foot), 0))),
                dtype);
  })};
}

}  // namespace

std::vector<OnnxLoader> signal_loaders() {
  return {
      {"BlackmanWindow", 17, cosine_window(0.42, 0.5, 0.08)},
      {"DFT", 17, load_dft},
      {"HammingWindow", 17, cosine_window(25.0 / 46, 21.0 / 46, 0)},
      {"HannWindow", 17, cosine_window(0.5, 0.5, 0)},
      {"MelWeightMatrix", 17, load_mel_weight_matrix},
      {"STFT", 17, load_stft},
  };
}

}  // namespace texc::onnx_io
