#pragma once

// A program that reads an input where it lies, though that is not dense. The input becomes a stage
// over the memory that it spans, with its strides as further sizes:
//
//     placeholder X_memory: float32[X_span]
//     compute X[i: n, j: m] = X_memory[i * X_stride0 + j]

#include <cstdint>
#include <vector>

#include "ir/graph.h"
#include "texc/view.h"

namespace texc::driver {

/// What the code knows of a stride.
enum class Stride : std::uint8_t { Zero, One, Positive, Negative };

/// For each input, its strides; or none, if it is dense.
using InputStrides = std::vector<std::vector<Stride>>;

std::vector<Stride> strides_of(const View& view);

/// The memory from the view's lowest element to its highest, which it must have.
View memory_of(const View& view);

/// For each input, whether a reduction reads each element many times, and so repays a dense copy.
std::vector<bool> reused_inputs(const ir::Graph& graph);

ir::Graph with_strides(const ir::Graph& graph, const InputStrides& strides);

/// Adds the sizes that such a graph needs for its input number `input`.
void add_stride_sizes(std::size_t input, const View& view, Sizes& sizes);

}  // namespace texc::driver
