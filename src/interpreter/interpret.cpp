#include "interpreter/interpret.h"

#include <algorithm>
#include <map>

#include "base/match.h"
#include "interpreter/stage_runner.h"
#include "ir/evaluation_order.h"
#include "ir/masks.h"
#include "ir/rebuild.h"
#include "ir/walk.h"

namespace texc::interpreter {
namespace {

using ir::StagePtr;
using ir::StepLoop;
using Loop = std::shared_ptr<const StepLoop>;

Contents contents_of(const Array& array) {
  return {{array.shape().begin(), array.shape().end()}, {array}};
}

class Interpreter {
 public:
  Interpreter(const ir::Graph& graph, const SizeCheck& check)
      : graph_(graph), check_(check), masks_(graph) {
    environment_.definitions = graph.definitions;
  }

  std::vector<Array> run(List<View> arguments, const std::int64_t* sizes) {
    for (std::size_t i = 0; i < graph_.sizes.size(); ++i)
      environment_.sizes[graph_.sizes[i]] = sizes[i];
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i)
      environment_.stages[graph_.inputs[i].stage().get()] =
          contents_of(Array::copy_of(arguments[i]));
    for (const ir::Work& work : ir::evaluation_order(graph_)) {
      match(
          work, [&](const StagePtr& stage) { run_whole(stage); },
          [&](const Loop& loop) {
            for (const StagePtr& stage : loop->stages) start(stage);
            run_steps(*loop, {});
          });
      runners_.clear();
    }

    std::vector<Array> results;
    results.reserve(graph_.outputs.size());
    for (const Tensor& output : graph_.outputs)
      results.push_back(Array::copy_of(environment_.view_of(output)));
    return results;
  }

 private:
  /// The loops around a stage, each with its present step.
  using Moment = std::vector<std::pair<const StepLoop*, std::int64_t>>;

  StageRunner& start(const StagePtr& stage) {
    return runners_
        .try_emplace(stage.get(), ir::map_expressions(*stage, std::ref(masks_)), stage.get(),
                     environment_)
        .first->second;
  }

  void run_whole(const StagePtr& stage) {
    if (stage->data) {
      environment_.stages[stage.get()] = contents_of(*stage->data);
    } else if (stage->kind != ir::StageKind::Placeholder) {
      start(stage).run();
    }
    for (const auto& [size, source] : graph_.computed_sizes) {
      if (source.stage() != stage) continue;
      const std::int64_t value = environment_.sizes[size] =
          load(Int64, environment_.view_of(source).data(), 0).bits;
      check_(static_cast<std::size_t>(ir::position(graph_.sizes, size)), value);
    }
  }

  void run_steps(const StepLoop& loop, Moment moment) {
    std::int64_t steps = 0;
    for (const auto& [stage, d] : loop.time())
      steps = std::max(steps, runners_.at(stage).extent(d));
    moment.emplace_back(&loop, 0);
    for (std::int64_t step = 0; step < steps; ++step) {
      moment.back().second = loop.is_backward ? steps - 1 - step : step;
      for (const ir::Work& work : loop.step) {
        match(
            work, [&](const StagePtr& stage) { run_slice(stage.get(), moment); },
            [&](const Loop& inner) { run_steps(*inner, moment); });
      }
    }
  }

  void run_slice(const ir::Stage* stage, const Moment& moment) {
    StageRunner::Slice slice;
    for (const auto& [loop, step] : moment) slice.emplace_back(loop->time().at(stage), step);
    runners_.at(stage).run(slice);
  }

  const ir::Graph& graph_;
  const SizeCheck& check_;
  ir::Masks masks_;
  Environment environment_;
  std::map<const ir::Stage*, StageRunner> runners_;
};

}  // namespace

std::vector<Array> evaluate(const ir::Graph& graph, List<View> arguments, const std::int64_t* sizes,
                            const SizeCheck& check) {
  return Interpreter(graph, check).run(arguments, sizes);
}

}  // namespace texc::interpreter
