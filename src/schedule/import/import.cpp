#include "schedule/import/import.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/diagnostics.h"
#include "ir/gradient/kept_totals.h"
#include "ir/masks.h"
#include "ir/sizes.h"
#include "schedule/axis_ranges.h"
#include "schedule/import/normalisation.h"
#include "schedule/import/step_buffers.h"
#include "schedule/import/translator.h"
#include "schedule/steps.h"

namespace texc::schedule {

using namespace ir;

namespace {

Origin origin_of(const Stage& stage) {
  Origin origin{stage.name(), false};
  for (const OperatorCall* call = stage.call.get(); call != nullptr; call = call->outer.get()) {
    if (!call->names.empty() && std::ranges::count(call->names, origin.tensor) == 0)
      origin = {call->names.front(), true};
  }
  return origin;
}

/// The graph's sizes, with a new variable for each that shares its name: schedules go by names.
std::vector<Expr> named_apart(const Graph& graph) {
  std::vector<Expr> sizes = graph.sizes;
  const std::vector<std::string> names = graph.size_names();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (!is_computed_size(sizes[i]) && names[i] != name_of(sizes[i])) sizes[i] = var(names[i]);
  }
  return sizes;
}

/// What stands in the plan for the sizes of the graph: a constant, or one of `own`.
Substitution replacements(const Graph& graph, const Sizes& given, const std::vector<Expr>& own) {
  Substitution values = equal_sizes(graph, given_sizes(graph, given));
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i].same_as(graph.sizes[i])) continue;
    values.try_emplace(graph.sizes[i], graph.sizes[i]);
    for (auto& [size, value] : values) {
      if (value.same_as(graph.sizes[i])) value = own[i];
    }
  }
  return values;
}

class Importer {
 public:
  Importer(const Graph& graph, const Sizes& sizes, std::vector<Origin>& origins)
      : graph_(graph),
        origins_(origins),
        sizes_(named_apart(graph)),
        fix_sizes_(replacements(graph, sizes, sizes_)) {}

  Plan run() {
    plan_.parameters.sizes = sizes_;
    const std::vector<std::string> names = graph_.size_names();
    for (std::size_t i = 0; i < names.size(); ++i)
      plan_.size_values[names[i]] = fix_sizes_(graph_.sizes[i]);
    declare_arguments();
    std::vector<Work> order = evaluation_order(graph_);
    postpone_updates(order);
    steps_.emplace(graph_, order, plan_, buffers_);
    import_all(order);
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      // An input that is also an output, or an output that is listed twice.
      const BufferPtr& output = plan_.parameters.outputs[i];
      const BufferPtr& source = buffer_for(graph_.outputs[i]);
      if (source == output) continue;
      plan_.add(copy(output->name, {source}, {output}));
      origins_.push_back({graph_.outputs[i].name(), false});
    }
    return std::move(plan_);
  }

 private:
  BufferPtr& buffer_for(const Tensor& tensor) {
    return buffers_[key_of(graph_.definitions(tensor))];
  }

  BufferPtr declare(const Tensor& tensor, Buffer::Kind kind) {
    return plan_.add_buffer(tensor.name(), tensor.dtype(), Simplifier()(fix_sizes_(tensor.shape())),
                            kind);
  }

  /// The user's names are claimed before any that the compiler makes up, the arguments' first.
  void declare_arguments() {
    Parameters& parameters = plan_.parameters;
    for (const Tensor& input : graph_.inputs) {
      parameters.inputs.push_back(buffer_for(input) = declare(input, Buffer::Kind::Argument));
    }
    for (const Tensor& output : graph_.outputs) {
      parameters.outputs.push_back(declare(output, Buffer::Kind::Argument));
      if (!buffer_for(output) && graph_.definitions(output).stage()->kind != StageKind::Constant)
        buffer_for(output) = parameters.outputs.back();
      if (const std::optional<std::size_t> input = graph_.input_updated_by(output))
        plan_.updates.push_back({parameters.outputs.size() - 1, *input});
    }
    for (const StagePtr& stage : graph_.stages) {
      const bool is_constant = stage->kind == StageKind::Constant;
      for (int i = 0; i < std::ssize(stage->outputs); ++i) {
        BufferPtr& buffer = buffer_for({stage, i});
        if (!buffer) {
          buffer = declare(graph_.definitions({stage, i}),
                           is_constant ? Buffer::Kind::Argument : Buffer::Kind::Scratch);
        }
        buffers_[{stage.get(), i}] = buffer;
      }
    }
  }

  /// An output can take its input's place only after all that reads that input.
  void postpone_updates(std::vector<Work>& order) const {
    std::unordered_set<const Stage*> last;
    for (const Alias& update : plan_.updates)
      last.insert(graph_.definitions(graph_.outputs[update.output]).stage().get());
    if (last.empty()) return;
    for (const StagePtr& stage : graph_.stages) {
      if (stage->is_alias()) continue;
      for (const Tensor& input : stage->inputs())
        last.erase(graph_.definitions(input).stage().get());
    }
    std::ranges::stable_partition(order, [&](const Work& work) {
      const auto* stage = std::get_if<StagePtr>(&work);
      return stage == nullptr || !last.contains(stage->get());
    });
  }

  void import_all(const std::vector<Work>& works) {
    for (const Work& work : works) {
      if (const auto* loop = std::get_if<std::shared_ptr<const StepLoop>>(&work)) {
        import_all((*loop)->step);
        const NestId id = plan_.add(steps_->nest_for(**loop));
        origins_.push_back({origin_of(*(*loop)->stages.back()).tensor, false});
        for (const NestId within : step_of(plan_, id)) plan_[within].is_in_step = true;
        continue;
      }
      const auto& stage = std::get<StagePtr>(work);
      const SourceScope scope(stage->location);
      import_stage(stage);
      if (plan_.order().size() == origins_.size()) continue;
      // The last of a stage's nests gives its result.
      const Origin origin = origin_of(*stage);
      origins_.resize(plan_.order().size(), {origin.tensor, true});
      origins_.back() = origin;
      take_sizes_from(stage);
    }
  }

  void take_sizes_from(const StagePtr& stage) {
    for (const auto& [size, source] : graph_.computed_sizes) {
      if (source.stage() != stage) continue;
      Nest nest;
      nest.results = {plan_.add_buffer(name_of(size) + "_taken", Int64, {}, Buffer::Kind::Scratch)};
      nest.name = nest.results.front()->name;
      nest.location = stage->location;
      nest.is_pinned = true;
      const auto number = static_cast<std::size_t>(position(graph_.sizes, size));
      nest.kind = Extern{{TakeSize{number}, {buffer_for(source)}}};
      plan_.add(std::move(nest));
      origins_.push_back({name_of(size), true});
    }
  }

  void import_stage(const StagePtr& stage) {
    Nest nest;
    nest.location = stage->location;
    for (int i = 0; i < std::ssize(stage->outputs); ++i)
      nest.results.push_back(steps_->written({stage, i}));
    nest.name = buffer_for({stage, 0})->name;
    if (stage->kind == StageKind::Placeholder) return;
    for (const Expr& extent : nest.results.front()->shape) {
      require(extent >= 0, nest.name + " has the negative extent {}", {extent},
              plan_.preconditions);
    }
    switch (stage->kind) {
      case StageKind::Constant:
        plan_.parameters.constants.push_back(nest.results.front());
        plan_.constants.push_back(stage);
        return;
      case StageKind::Scatter: define_scatter(*stage, nest); break;
      case StageKind::Order: define_order(*stage, nest); break;
      case StageKind::Extern: define_extern(stage, nest); break;
      default: define_compute(prepared(*stage), nest);
    }
    plan_.add(std::move(nest));
  }

  Stage prepared(const Stage& stage) {
    return steps_->redirected(stage, [&](const Expr& e) {
      return masks_(stage.kind == StageKind::Scatter ? e : mark_normalisation(e, stage.axes));
    });
  }

  Axis fixed(const Axis& axis) { return {axis, fix_sizes_(axis.lo()), fix_sizes_(axis.hi())}; }

  void define_compute(const Stage& stage, Nest& nest) {
    Translator translator(plan_, buffers_, nest, nest.name);
    Substitution renamed;
    for (const Axis& axis : stage.axes) translator.add_axis(fixed(axis), nest.axes, renamed);
    std::vector<Expr> values;
    Substituter rename(renamed);
    for (const Expr& value : stage.values) {
      values.push_back(
          translator.translate(rename(fix_sizes_(value)), stage.kind == StageKind::Compute));
    }
    if (stage.kind == StageKind::Scan) {
      nest.kind = Scan{static_cast<std::size_t>(stage.along), stage.combiner};
      std::vector<Expr> before = nest.axis_variables();
      before[stage.along] = before[stage.along] - 1;
      std::vector<Expr> earlier = stage.combiner->identity;
      for (std::size_t i = 0; i < earlier.size(); ++i) {
        earlier[i] = select(nest.axes[stage.along] > 0,
                            make_load(nest.results[i], before, Mark::Guarded), earlier[i]);
      }
      values = (*stage.combiner)(earlier, values);
    }
    nest.values = std::move(values);
    nest.reset_loops();
  }

  Nest copy(const std::string& name, const std::vector<BufferPtr>& from,
            std::vector<BufferPtr> to) {
    Nest nest;
    nest.name = name;
    nest.location = SourceScope::current();
    nest.axes = axes_of(to.front()->shape);
    nest.results = std::move(to);
    for (const BufferPtr& source : from)
      nest.values.push_back(make_load(source, nest.axis_variables()));
    nest.reset_loops();
    return nest;
  }

  /// A scatter is two nests that write the same buffers: one fills them, and one updates them.
  void define_scatter(const Stage& original, Nest& nest) {
    const Stage stage = prepared(original);
    nest.is_pinned = true;

    Translator translator(plan_, buffers_, nest, nest.name);
    Substitution renamed;
    std::vector<Expr> domain;
    for (const Axis& axis : stage.axes) {
      // Steps of an axis that is itself an index write different elements.
      const bool is_pure = position(stage.index, axis) >= 0 && has_fixed_range(axis);
      translator.add_axis(fixed(axis), is_pure ? nest.axes : nest.reduce_axes, renamed);
      domain.push_back(renamed.at(axis));
    }
    Substituter rename(renamed);
    const auto translate = [&](std::vector<Expr> list) {
      for (Expr& e : list) e = translator.translate(rename(fix_sizes_(e)));
      return list;
    };
    translator.set_where(rename(fix_sizes_(stage.where)));
    std::vector<Expr> index =
        translator.checks()
            .access(nest.results[0], translate(stage.index), "writes " + nest.name, domain)
            ->operands;
    nest.combiner = stage.combiner;
    nest.operands = translate(stage.values);

    std::vector<BufferPtr> initial;
    initial.reserve(stage.operands.size());
    for (const Tensor& operand : stage.operands)
      initial.push_back(steps_->seen_by(original, operand));
    Nest fill = copy(plan_.claim_name(nest.name + "_fill"), initial, nest.results);
    fill.is_pinned = true;
    nest.kind = Scatter{std::move(index), plan_.add(std::move(fill))};
    nest.reset_loops();
    std::ranges::sort(nest.loops, {},
                      [&](const Loop& loop) { return position(domain, loop.axis); });
  }

  void define_order(const Stage& stage, Nest& nest) {
    const BufferPtr rows = steps_->seen_by(stage, stage.operands.front());
    nest.axes = axes_of(nest.results.front()->shape);
    const Expr& count = nest.axes.back().hi();
    require(count <= rows->shape.back(), nest.name + " cannot take {} of {} elements",
            {count, rows->shape.back()}, plan_.preconditions);
    nest.reduce_axes = {axis(rows->shape.back(), "element")};
    std::vector<Expr> index = nest.axis_variables();
    index.back() = nest.reduce_axes.front();
    nest.operands = {make_load(rows, std::move(index))};
    nest.kind = Order{stage.is_descending};
    nest.reset_loops();
  }

  void define_extern(const StagePtr& stage, Nest& nest) {
    nest.is_pinned = true;
    CallFunction call{HostFunctionId{plan_.externs.size()}, {}};
    for (const Tensor& operand : stage->operands) call.buffers.push_back(buffer_for(operand));
    call.buffers.insert(call.buffers.end(), nest.results.begin(), nest.results.end());
    nest.kind = Extern{std::move(call)};
    plan_.externs.push_back(stage);
  }

  const Graph& graph_;
  std::vector<Origin>& origins_;
  std::vector<Expr> sizes_;
  Substituter fix_sizes_;
  Masks masks_{graph_};
  Plan plan_;
  BufferTable buffers_;
  std::optional<StepBuffers> steps_;
};

}  // namespace

Plan import_graph(const Graph& graph, const Sizes& sizes, std::vector<Origin>* origins) {
  std::vector<Origin> unwanted;
  return Importer(merge_kept_totals(graph), sizes, origins != nullptr ? *origins : unwanted).run();
}

}  // namespace texc::schedule
