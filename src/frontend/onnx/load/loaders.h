#pragma once

// The loaders of ONNX's own operators, a family a file.

#include <array>
#include <span>
#include <vector>

#include "base/diagnostics.h"
#include "frontend/onnx/load/graph_value.h"
#include "frontend/onnx/load/node_arguments.h"
#include "frontend/onnx/load/node_stages.h"
#include "texc/maths.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

using Load = decltype(OnnxLoader::load);

std::vector<OnnxLoader> creation_loaders();
std::vector<OnnxLoader> elementwise_loaders();
std::vector<OnnxLoader> reduction_loaders();
std::vector<OnnxLoader> contraction_loaders();
std::vector<OnnxLoader> convolution_loaders();
std::vector<OnnxLoader> pooling_loaders();
std::vector<OnnxLoader> softmax_loaders();
std::vector<OnnxLoader> normalization_loaders();
std::vector<OnnxLoader> movement_loaders();
std::vector<OnnxLoader> indexing_loaders();
std::vector<OnnxLoader> activation_loaders();
std::vector<OnnxLoader> selection_loaders();
std::vector<OnnxLoader> image_loaders();
std::vector<OnnxLoader> recurrent_loaders();
std::vector<OnnxLoader> attention_loaders();
std::vector<OnnxLoader> quantisation_loaders();
std::vector<OnnxLoader> random_loaders();
std::vector<OnnxLoader> signal_loaders();
std::vector<OnnxLoader> microsoft_layer_loaders();
std::vector<OnnxLoader> microsoft_attention_loaders();

inline constexpr std::array loader_families{
    creation_loaders,    elementwise_loaders, reduction_loaders,       contraction_loaders,
    convolution_loaders, pooling_loaders,     softmax_loaders,         normalization_loaders,
    movement_loaders,    indexing_loaders,    activation_loaders,      selection_loaders,
    image_loaders,       recurrent_loaders,   attention_loaders,       quantisation_loaders,
    random_loaders,      signal_loaders,      microsoft_layer_loaders, microsoft_attention_loaders};

/// The loader of a node that has subgraphs, or that takes or gives more than tensors.
struct StructureLoader {
  std::string_view type;
  int since;
  GraphValues (*load)(const OnnxNode&);
};

std::span<const StructureLoader> control_flow_loaders();
std::span<const StructureLoader> sequence_loaders();

inline constexpr std::array structure_families{control_flow_loaders, sequence_loaders};

/// The loader that passes all inputs to a library operator.
inline Load as_operator(const char* op) {
  return [op](const OnnxNode& node) { return Tensors{node.apply(op, all_inputs(node))}; };
}

/// The same for one whose inputs broadcast, but for their last `skip` dimensions.
inline Load broadcasting(const char* op, int skip = 0) {
  return [=](const OnnxNode& node) {
    return Tensors{node.apply(op, stretched(node, all_inputs(node), skip))};
  };
}

}  // namespace texc::onnx_io
