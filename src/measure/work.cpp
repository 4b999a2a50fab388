#include "measure/work.h"

#include <algorithm>

#include "base/byte_count.h"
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
    for (const Tensor& output : program.outputs)
      add(written_, steps_of(axes_of(output.shape())),
          static_cast<double>(size_of(output.dtype())));
    add_what_data_decides();
  }

  double total() const { return narrow_ + wide_; }
  double bytes_written() const { return written_; }
  bool mostly_float64() const { return wide_ > narrow_; }

 private:
  struct Steps {
    double fixed = 1;
    Expr varying;  ///< A further factor, if data decides one.
  };

  void add(double& total, const Steps& steps, double each) {
    if (!steps.varying.defined() || steps.fixed == 0) {
      total += steps.fixed * each;
      return;
    }
    if (position(counts_, steps.varying) < 0) counts_.push_back(steps.varying);
    deferred_.push_back({&total, position(counts_, steps.varying), steps.fixed * each});
  }

  void add_loop(const std::vector<Axis>& nest, std::vector<Expr> pending,
                const Combiner* combiner) {
    const Steps steps = steps_of(nest);
    const auto count = [&](const Expr& e) {
      if (const int operations = operations_in(e); operations > 0) {
        add(part_type(e->operands.front().dtype()) == Float64 ? wide_ : narrow_, steps, operations);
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
  Steps steps_of(const std::vector<Axis>& nest) {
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
    return {fixed, varying};
  }

  /// Runs the program once, as far as the counts need it.
  void add_what_data_decides() {
    if (counts_.empty()) return;
    std::vector<Tensor> outputs;
    for (const Expr& count : counts_) {
      const Tensor total = compute(std::vector<Axis>(), count, "steps");
      outputs.push_back(with_states(total, states_behind({total}, graph_.definitions.states())));
    }
    Sizes used;
    for (const std::string& name : size_names(program_.inputs, outputs))
      used.insert(*sizes_.find(name));
    try {
      const std::vector<Array> counts =
          build(program_.inputs, outputs, {.sizes = used, .cache = false, .savable = false})
              .run(inputs_);
      for (const auto& [total, count, weight] : deferred_)
        *total += weight * static_cast<double>(counts[count].values<std::int64_t>().front());
    } catch (const Error&) {
      deferred_.clear();  // Some bounds can be read only under a guard, so these go uncounted.
    }
  }

  const Program& program_;
  const Graph& graph_;
  const Sizes& sizes_;
  List<View> inputs_;
  Substituter with_sizes_;
  double narrow_ = 0;
  double wide_ = 0;
  double written_ = 0;

  struct Deferred {
    double* total;
    int count;  ///< Its place in `counts_`.
    double weight;
  };
  std::vector<Expr> counts_;
  std::vector<Deferred> deferred_;
};

double bytes_in(List<View> views) {
  double bytes = 0;
  for (const View& view : views) bytes += static_cast<double>(byte_count(view));
  return bytes;
}

}  // namespace

Work count_work(const Program& program, const Sizes& sizes, List<View> inputs) {
  const Graph graph(program.inputs, program.outputs);
  const OperationCounter counter(program, graph, sizes, inputs);
  return {counter.total(), counter.mostly_float64(), bytes_in(inputs), counter.bytes_written()};
}

}  // namespace texc::measure
