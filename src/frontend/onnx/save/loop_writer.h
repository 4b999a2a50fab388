#pragma once

// Recurrences as Loop nodes.

#include <deque>
#include <functional>
#include <unordered_map>

#include "frontend/onnx/save/expression_writer.h"
#include "frontend/onnx/save/loop_step.h"

namespace texc::onnx_io {

class LoopWriter {
 public:
  /// Gives the type and the shape of a tensor, under a name.
  using Describe = std::function<ValueInfo(std::string name, const Tensor&)>;

  LoopWriter(const ir::Graph& program, ExpressionWriter& writer, Describe describe);

  /// Whether the stage is a state or an alias, or lies within a recurrence.
  bool handles(const ir::Stage* stage) const { return places_.contains(stage); }
  /// Defines a tensor of such a stage.
  void write(const Tensor& tensor);

 private:
  struct Place {
    const ir::Graph* graph;
    std::shared_ptr<const ir::StepLoop> loop = nullptr;
  };

  void find_loops(const ir::Graph& graph);
  void find_loops_within(const LoopStep& step, const ir::Graph& around);
  void write_loop(const Place& place, const std::vector<Tensor>& results);

  ExpressionWriter& writer_;
  Describe describe_;
  std::deque<ir::Graph> steps_;
  std::unordered_map<const ir::Stage*, Place> places_;
};

}  // namespace texc::onnx_io
