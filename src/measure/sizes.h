#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "ir/walk.h"
#include "texc/program.h"

namespace texc::measure {

/// The names of the symbolic sizes that these tensors depend on.
std::vector<std::string> size_names(const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs);

/// Replaces each of the graph's sizes with its value; an error if `sizes` lacks one.
ir::Substituter size_substituter(const ir::Graph& graph, const Sizes& sizes);

/// The shape of `tensor` for these sizes; an error if an extent is negative.
std::vector<std::int64_t> concrete_shape(const Tensor& tensor, ir::Substituter& with_sizes);

/// Those of `sizes` that are not simply an extent of an input or an output.
Sizes sizes_beyond_shapes(const Program& program, Sizes sizes);

}  // namespace texc::measure
