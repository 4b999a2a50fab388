#include "frontend/onnx/save/loop_writer.h"

#include <algorithm>

#include "frontend/onnx/save/write_stage.h"
#include "ops/shapes.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

bool stands_for_another(const Stage& stage) {
  return stage.kind == StageKind::State || stage.kind == StageKind::Recurrence;
}

/// The tensors of a loop that the rest of the graph reads, and `also`.
std::vector<Tensor> results_of(const StepLoop& loop, const ir::Graph& graph, const Tensor& also) {
  std::vector<Tensor> results{also};
  const auto note = [&](const Tensor& read) {
    const Tensor tensor = graph.definitions(read);
    if (loop.contains(tensor.stage().get()) &&
        std::ranges::count(results, key_of(tensor), key_of) == 0)
      results.push_back(tensor);
  };
  std::ranges::for_each(graph.outputs, note);
  for (const StagePtr& stage : graph.stages) {
    if (!loop.contains(stage.get()) && !stands_for_another(*stage))
      std::ranges::for_each(stage->inputs(), note);
  }
  return results;
}

}  // namespace

LoopWriter::LoopWriter(const ir::Graph& program, ExpressionWriter& writer, Describe describe)
    : writer_(writer), describe_(std::move(describe)) {
  find_loops(program);
}

void LoopWriter::find_loops(const ir::Graph& graph) {
  for (const StagePtr& stage : graph.stages) {
    if (stands_for_another(*stage)) places_.try_emplace(stage.get(), Place{&graph});
  }
  for (const Work& work : evaluation_order(graph)) {
    const auto* loop = std::get_if<std::shared_ptr<const StepLoop>>(&work);
    if (loop == nullptr) continue;
    for (const StagePtr& stage : (*loop)->stages)
      places_.try_emplace(stage.get(), Place{&graph, *loop});
  }
}

void LoopWriter::find_loops_within(const LoopStep& step, const ir::Graph& around) {
  if (step.states.empty()) return;
  std::vector<StateDefinition> states = around.definitions.states();
  states.insert(states.end(), step.states.begin(), step.states.end());
  std::vector<Tensor> results;
  for (const auto& [key, slice] : step.slices) results.push_back(with_states(slice, states));
  std::vector<Tensor> inputs;
  for (const StagePtr& stage : stages_behind(results)) {
    if (stage->kind == StageKind::Placeholder) inputs.emplace_back(stage, 0);
  }
  find_loops(steps_.emplace_back(inputs, results));
}

void LoopWriter::write(const Tensor& tensor) {
  const Place place = places_.at(tensor.stage().get());
  if (place.loop != nullptr)
    return write_loop(place, results_of(*place.loop, *place.graph, tensor));
  GraphBuilder& graph = writer_.graph();
  graph.define(tensor, graph.value(place.graph->definitions(tensor)));
}

void LoopWriter::write_loop(const Place& place, const std::vector<Tensor>& results) {
  const LoopStep step = step_of(*place.loop, place.graph->definitions);
  find_loops_within(step, *place.graph);

  GraphBuilder& graph = writer_.graph();
  const auto input = [&](const Tensor& x) { return describe_(graph.declare_input(x), x); };
  const auto output = [&](const Tensor& x) { return describe_(graph.value(x), x); };
  const Tensor goes_on = placeholder({}, Bool, "goes_on");
  Names arguments{writer_.scalar(step.count), writer_.scalar(true)};
  onnx_io::Graph body{.inputs = {input(step.number), input(goes_on)}, .outputs = {output(goes_on)}};
  for (const auto& [before, after] : step.carried) {
    arguments.push_back(
        graph.value(ops::tabulate(before.shape(), "zeros", [&](const ops::Indices&) {
          return constant(0, before.dtype());
        })));
    body.inputs.push_back(input(before));
    body.outputs.push_back(output(after));
  }
  for (const Tensor& result : results)
    body.outputs.push_back(output(step.slices.at(key_of(result))));
  const Names values = graph.add_loop(arguments, std::move(body));

  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& slice = step.slices.at(key_of(results[i]));
    const Tensor stacked = placeholder(ops::joined({step.count}, slice.shape()), slice.dtype(),
                                       results[i].name() + "_steps");
    // After no step at all, a runtime has seen no slice whose shape it could tell.
    graph.define(
        stacked,
        graph.add("Reshape", {values[step.carried.size() + i], writer_.sizes(stacked.shape())},
                  {{"allowzero", 1}}));
    const int d = static_cast<int>(place.loop->time().at(results[i].stage().get()));
    graph.define(
        results[i],
        write_stage(
            writer_,
            ops::tabulate(results[i].shape(), results[i].name(), [&](const ops::Indices& at) {
              const Expr number = place.loop->is_backward ? step.count - 1 - at[d] : at[d];
              return stacked(ops::joined({number}, ops::without(at, d)));
            })));
  }
}

}  // namespace texc::onnx_io
