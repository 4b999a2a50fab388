#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "ir/evaluation_order.h"
#include "schedule/import/translator.h"

namespace texc::schedule {

/// Decides which tensors each recurrence keeps, and gives those the buffers that steps.h describes.
class StepBuffers {
 public:
  /// `buffers` has a buffer for each tensor, which serves the readers outside its recurrence.
  StepBuffers(const ir::Graph& graph, const std::vector<ir::Work>& order, Plan& plan,
              BufferTable& buffers);

  /// The buffer that a tensor's own nest writes.
  ir::BufferPtr written(const Tensor& tensor) { return present(tensor, depth_of(tensor)); }
  /// The buffer through which `reader` uses a tensor in the present step.
  ir::BufferPtr seen_by(const ir::Stage& reader, const Tensor& tensor);

  /// `stage` with `meaning` applied to its expressions. What it reads of its own recurrence is then
  /// a state, which stands for one of these buffers.
  ir::Stage redirected(const ir::Stage& stage, const std::function<Expr(const Expr&)>& meaning);

  /// The nest that has the loops, once all stages within have been redirected.
  Nest nest_for(const ir::StepLoop& loop);

 private:
  using Loops = std::vector<const ir::StepLoop*>;  ///< Outermost first.

  void note_loops(const std::vector<ir::Work>& works, Loops around);
  void note_read(const Tensor& tensor, std::size_t depth);
  const Loops& loops_around(const ir::Stage* stage) const;
  std::size_t depth_of(const Tensor& tensor) const;
  std::size_t common_depth(const ir::Stage& reader, const Tensor& tensor) const;
  bool is_kept(const ir::Stage* stage, std::size_t depth) const;

  /// As it is known within the outermost `depth` loops.
  ir::BufferPtr present(const Tensor& tensor, std::size_t depth);
  /// As it was in the earlier steps of the loop that is `depth` deep, counting from 1.
  ir::BufferPtr earlier(const Tensor& tensor, std::size_t depth);
  ir::BufferPtr buffer_like(const Tensor& tensor, const char* suffix);
  Tensor stand_in(const Tensor& tensor, const ir::BufferPtr& buffer);

  const ir::Graph& graph_;
  Plan& plan_;
  BufferTable& buffers_;
  std::unordered_map<const ir::Stage*, Loops> loops_;
  /// The depth of the outermost loop that keeps a stage. All within that keep it too.
  std::unordered_map<const ir::Stage*, std::size_t> kept_from_;
  std::map<std::pair<ir::TensorKey, std::size_t>, ir::BufferPtr> present_;
  std::map<std::pair<ir::TensorKey, std::size_t>, ir::BufferPtr> earlier_;
  std::unordered_map<ir::BufferPtr, Tensor> stand_ins_;
};

}  // namespace texc::schedule
