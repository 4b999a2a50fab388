#include "interpreter/interpret.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "interpreter/evaluator.h"
#include "ir/masks.h"
#include "ir/rebuild.h"

namespace texc::interpreter {
namespace {

using ir::Stage;
using ir::StageKind;
using Step = Evaluator::Step;

View shaped(const Contents& contents, std::size_t output) {
  return {contents.outputs[output].data(), contents.outputs[output].dtype(), contents.shape};
}

class StageRunner {
 public:
  StageRunner(const Stage& stage, const Environment& environment)
      : stage_(stage), environment_(environment), evaluate_(stage, environment) {}

  Contents run() {
    allocate();
    switch (stage_.kind) {
      case StageKind::Compute: compute(); break;
      case StageKind::Scatter: scatter(); break;
      case StageKind::Scan: scan(); break;
      case StageKind::Extern: call_host(); break;
      default: bug("the stage has nothing to run");
    }
    return std::move(result_);
  }

 private:
  void allocate() {
    for (Step* extent : evaluate_.prepare(stage_.shape, evaluate_.outermost())) {
      result_.shape.push_back(evaluate_(extent).bits);
    }
    size_ = std::ranges::count(result_.shape, 0) > 0 ? 0 : 1;
    for (const std::int64_t extent : result_.shape) {
      if (__builtin_mul_overflow(size_, extent, &size_)) fail("{} is too large", stage_.name());
    }
    for (const Stage::Output& output : stage_.outputs) {
      result_.outputs.push_back(Array(output.dtype, {size_}));
    }
  }

  void put(std::size_t output, std::int64_t offset, Scalar value) const {
    store(stage_.outputs[output].dtype, result_.outputs[output].data(), offset, value);
  }

  void compute() {
    if (size_ == 0) return;
    const Evaluator::Nest nest = evaluate_.prepare(stage_.axes, evaluate_.outermost());
    const std::vector<Step*> values = evaluate_.prepare(stage_.values, nest.body);
    std::int64_t offset = 0;
    evaluate_.for_each(nest, [&] {
      for (std::size_t i = 0; i < values.size(); ++i) put(i, offset, evaluate_(values[i]));
      ++offset;
    });
  }

  void scatter() {
    const Evaluator::Nest nest = evaluate_.prepare(stage_.axes, evaluate_.outermost());
    const Evaluator::Fold fold = evaluate_.prepare(*stage_.combiner);
    Step* where = evaluate_.prepare(stage_.where, nest.body);
    const std::vector<Step*> index = evaluate_.prepare(stage_.index, nest.body);
    const std::vector<Step*> values = evaluate_.prepare(stage_.values, nest.body);

    const std::size_t width = values.size();
    std::vector<Scalar> totals(static_cast<std::size_t>(size_) * width);
    const auto totals_at = [&](std::int64_t offset) {
      return std::span(totals).subspan(static_cast<std::size_t>(offset) * width, width);
    };
    for (std::size_t i = 0; i < width; ++i) {
      const View initial = view_of(stage_.operands[i], /*flat=*/true);
      for (std::int64_t offset = 0; offset < size_; ++offset) {
        totals_at(offset)[i] = load(initial.dtype(), initial.data(), offset);
      }
    }
    evaluate_.for_each(nest, [&] {
      if (evaluate_(where).bits == 0) return;
      evaluate_.accumulate(fold, totals_at(destination(nest, index)), values);
    });
    for (std::int64_t offset = 0; offset < size_; ++offset) {
      for (std::size_t i = 0; i < width; ++i) put(i, offset, totals_at(offset)[i]);
    }
  }

  std::int64_t destination(const Evaluator::Nest& nest, const std::vector<Step*>& index) {
    std::int64_t offset = 0;
    for (std::size_t d = 0; d < index.size(); ++d) {
      const std::int64_t value = evaluate_(index[d]).bits;
      const std::int64_t extent = result_.shape[d];
      if (value < 0 || value >= extent) {
        std::vector<std::string> position;
        position.reserve(stage_.axes.size());
        for (std::size_t i = 0; i < stage_.axes.size(); ++i) {
          position.push_back(std::to_string(nest.position(i)));
        }
        throw Error(fmt::format("the update at position [{}] writes {} at index {} in dimension "
                                "{}, whose extent is {}",
                                join(position, ", "), stage_.name(), value, d, extent),
                    {}, stage_.location);
      }
      offset = offset * extent + value;
    }
    return offset;
  }

  void scan() {
    if (size_ == 0) return;
    const Evaluator::Nest nest = evaluate_.prepare(stage_.axes, evaluate_.outermost());
    const Evaluator::Fold fold = evaluate_.prepare(*stage_.combiner);
    const std::vector<Step*> values = evaluate_.prepare(stage_.values, nest.body);

    // In row-major order, one running total is open for each point of the later dimensions.
    const auto along = static_cast<std::size_t>(stage_.along);
    std::int64_t open = 1;
    for (std::size_t d = along + 1; d < result_.shape.size(); ++d) open *= result_.shape[d];
    std::vector<std::vector<Scalar>> running(static_cast<std::size_t>(open));
    std::int64_t offset = 0;
    evaluate_.for_each(nest, [&] {
      std::vector<Scalar>& totals = running[static_cast<std::size_t>(offset % open)];
      if (nest.position(along) == 0) totals = fold.identity;
      evaluate_.accumulate(fold, totals, values);
      for (std::size_t i = 0; i < totals.size(); ++i) put(i, offset, totals[i]);
      ++offset;
    });
  }

  void call_host() const {
    std::vector<View> inputs;
    std::vector<View> outputs;
    inputs.reserve(stage_.operands.size());
    outputs.reserve(stage_.outputs.size());
    for (const Tensor& operand : stage_.operands) inputs.push_back(view_of(operand, false));
    for (std::size_t i = 0; i < stage_.outputs.size(); ++i) outputs.push_back(shaped(result_, i));
    stage_.function(inputs, outputs);
  }

  View view_of(const Tensor& tensor, bool flat) const {
    const Contents& contents = environment_.stages.at(tensor.stage().get());
    const auto output = static_cast<std::size_t>(tensor.output());
    return flat ? View(contents.outputs[output]) : shaped(contents, output);
  }

  const Stage& stage_;
  const Environment& environment_;
  Evaluator evaluate_;
  Contents result_;
  std::int64_t size_ = 0;
};

Contents contents_of(const Array& array) {
  return {{array.shape().begin(), array.shape().end()}, {array}};
}

}  // namespace

std::vector<Array> evaluate(const ir::Graph& graph, List<View> arguments,
                            const std::int64_t* sizes) {
  Environment environment;
  for (std::size_t i = 0; i < graph.sizes.size(); ++i) {
    environment.sizes[graph.sizes[i]] = sizes[i];
  }
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    environment.stages[graph.inputs[i].stage().get()] = contents_of(Array::copy_of(arguments[i]));
  }
  ir::Masks masks(graph);
  for (const ir::StagePtr& stage : graph.stages) {
    if (stage->kind == StageKind::Placeholder) continue;
    environment.stages[stage.get()] =
        stage->data ? contents_of(*stage->data)
                    : StageRunner(ir::map_expressions(*stage, std::ref(masks)), environment).run();
  }

  std::vector<Array> results;
  results.reserve(graph.outputs.size());
  for (const Tensor& output : graph.outputs) {
    results.push_back(Array::copy_of(shaped(environment.stages.at(output.stage().get()),
                                            static_cast<std::size_t>(output.output()))));
  }
  return results;
}

}  // namespace texc::interpreter
