#include "measure/work.h"

#include <algorithm>

#include "ir/count_operations.h"
#include "ir/typing.h"
#include "measure/sizes.h"
#include "texc/kernel.h"
#include "texc/maths.h"

namespace texc::measure {
namespace {

using namespace ir;

class OperationCounter {
 public:
  OperationCounter(const Program& program, const Graph& graph, const Sizes& sizes,
                   List<View> inputs)
      : program_(program),
        graph_(graph),
        sizes_(sizes),
        inputs_(inputs),
        with_sizes_(size_substituter(graph, sizes)) {
    for (const StagePtr& stage : graph.stages) {
      add_loop(stage->axes, stage->expressions(), stage->combiner.get());
    }
  }

  double total() const { return narrow_ + wide_; }
  /// It runs the program as far as it must, for an extent that is computed.
  double elements_in(const Tensor& tensor) { return steps_of(axes_of(tensor.shape())); }
  bool mostly_float64() const { return wide_ > narrow_; }

 private:
  void add_loop(const std::vector<Axis>& nest, std::vector<Expr> pending,
                const Combiner* combiner) {
    const double steps = steps_of(nest);
    const auto count = [&](const Expr& e) {
      if (const int operations = operations_in(e); operations > 0) {
        (part_type(e->operands.front().dtype()) == Float64 ? wide_ : narrow_) += steps * operations;
      }
    };
    if (combiner != nullptr) visit(combiner->results, count);

    ExprSet seen;
    while (!pending.empty()) {
      Expr e = std::move(pending.back());
      pending.pop_back();
      // The results of a tuple reducer share one loop.
      if (e->op == Op::Reduce) e = Reduction::of(e).result(0);
      if (!seen.insert(e).second) continue;
      if (e->op == Op::Reduce) {
        const Reduction reduction = Reduction::of(e);
        std::vector<Axis> inner = nest;
        inner.insert(inner.end(), reduction.axes.begin(), reduction.axes.end());
        add_loop(inner, e->operands, reduction.combiner.get());
      } else if (e->reads_memory || e->reduces) {  // The rest is constants and indices.
        count(e);
        pending.insert(pending.end(), e->operands.begin(), e->operands.end());
      }
    }
  }

  /// The points of a loop nest: a product of extents, summed over the axes that the extents use.
  double steps_of(const std::vector<Axis>& nest) {
    double fixed = 1;
    Expr varying;
    for (std::size_t i = nest.size(); i-- > 0;) {
      const Axis& axis = nest[i];
      const Expr extent = maximum(axis.hi() - axis.lo(), 0);
      if (varying.defined() && position(free_variables(varying), axis) >= 0) {
        varying = sum(varying, axis);
      } else if (const std::optional<std::int64_t> known = to_integer(with_sizes_(extent))) {
        fixed *= static_cast<double>(*known);
      } else {
        varying = varying.defined() ? varying * extent : extent;
      }
    }
    return varying.defined() && fixed > 0 ? fixed * evaluate(varying) : fixed;
  }

  double evaluate(const Expr& count) const {
    const Tensor total = compute(std::vector<Axis>(), count, "steps");
    const std::vector<Tensor> outputs{
        with_states(total, states_behind({total}, graph_.definitions.states()))};
    Sizes used;
    for (const std::string& name : size_names(program_.inputs, outputs))
      used.insert(*sizes_.find(name));
    try {
      const Array steps = interpret(program_.inputs, outputs, inputs_, used).front();
      return static_cast<double>(steps.values<std::int64_t>().front());
    } catch (const Error&) {
      return 0;  // The bounds can be read only under a guard, so this loop goes uncounted.
    }
  }

  const Program& program_;
  const Graph& graph_;
  const Sizes& sizes_;
  List<View> inputs_;
  Substituter with_sizes_;
  double narrow_ = 0;
  double wide_ = 0;
};

double bytes_in(List<View> views) {
  double bytes = 0;
  for (const View& view : views) bytes += static_cast<double>(view.size() * size_of(view.dtype()));
  return bytes;
}

}  // namespace

Work count_work(const Program& program, const Sizes& sizes, List<View> inputs) {
  const Graph graph(program.inputs, program.outputs);
  OperationCounter counter(program, graph, sizes, inputs);
  double written = 0;
  for (const Tensor& output : program.outputs)
    written += counter.elements_in(output) * static_cast<double>(size_of(output.dtype()));
  return {counter.total(), counter.mostly_float64(), bytes_in(inputs), written};
}

}  // namespace texc::measure
