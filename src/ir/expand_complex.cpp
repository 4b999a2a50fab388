#include "ir/expand_complex.h"

#include <algorithm>

#include "base/strided_copy.h"
#include "ir/complex_arithmetic.h"
#include "ir/rebuild.h"
#include "ir/tensor_key.h"
#include "ir/typing.h"
#include "texc/maths.h"
#include "texc/recurrence.h"

namespace texc::ir {
namespace {

using Indices = std::vector<Expr>;

bool holds_complex(const Stage& stage) {
  bool found = false;
  const auto look = [&](const Expr& e) { found |= is_complex(e.dtype()); };
  visit(stage.expressions(), [&](const Expr& e) {
    look(e);
    if (e->op != Op::Reduce) return;
    visit(e->payload_as<Combiner>().results, look);
    visit(e->payload_as<Combiner>().identity, look);
  });
  if (stage.combiner) visit(stage.combiner->results, look);
  for (const Stage::Output& output : stage.outputs) found |= is_complex(output.dtype);
  for (const Tensor& operand : stage.operands) found |= is_complex(operand.dtype());
  return found;
}

// A *packed* tensor is real, and holds the parts of each element side by side.

bool has_part_dimension(std::size_t rank) { return rank != max_rank; }

template <typename Extent>
std::vector<Extent> packed_shape(std::vector<Extent> shape, const Extent& two) {
  if (has_part_dimension(shape.size())) {
    shape.push_back(two);
  } else {
    shape.back() = shape.back() * two;
  }
  return shape;
}

Shape packed_shape(const Shape& shape) { return packed_shape(shape, make_index(2)); }

Indices packed_index(const Shape& shape, Indices index, const Expr& part) {
  if (has_part_dimension(shape.size())) {
    index.push_back(part);
  } else {
    // Clamped, so that a wild index cannot wrap back into range.
    index.back() = 2 * clamp(index.back(), -1, shape.back()) + part;
  }
  return index;
}

/// The memory of a packed buffer, as the tensor that it stands for.
View unpacked(const View& packed, DType dtype, std::size_t rank) {
  std::vector<std::int64_t> shape(packed.shape().begin(), packed.shape().end());
  shape.back() /= 2;
  shape.resize(rank);
  return {packed.data(), dtype, shape};
}

/// Wraps the function of an extern stage. Its results share a shape, so if one is packed, each real
/// one takes the place of the real parts.
HostFunction on_packed_buffers(const Stage& stage, bool packs_results) {
  std::vector<std::pair<DType, std::size_t>> operands;
  operands.reserve(stage.operands.size());
  for (const Tensor& operand : stage.operands)
    operands.emplace_back(operand.dtype(), operand.rank());
  return [operands, packs_results, results = stage.outputs, rank = stage.shape.size(),
          function = stage.function](List<View> packed_inputs, List<View> packed_outputs) {
    std::vector<View> inputs(packed_inputs.begin(), packed_inputs.end());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto [dtype, operand_rank] = operands[i];
      if (is_complex(dtype)) inputs[i] = unpacked(inputs[i], dtype, operand_rank);
    }
    if (!packs_results) return function(inputs, packed_outputs);

    std::vector<View> outputs;
    std::vector<std::pair<Array, View>> real_results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      View& output = outputs.emplace_back(unpacked(packed_outputs[i], results[i].dtype, rank));
      if (is_complex(output.dtype())) continue;
      const Array dense(output.dtype(), output.shape());
      real_results.emplace_back(dense, View(output.data(), output.dtype(), {output.size()}, {2}));
      output = dense;
    }
    function(inputs, outputs);
    for (const auto& [dense, real_parts] : real_results) {
      copy_elements(View(dense.data(), dense.dtype(), {dense.size()}), real_parts);
    }
  };
}

class Expansion {
 public:
  explicit Expansion(const Graph& graph) : graph_(graph) {}

  Graph run() {
    for (const StagePtr& stage : graph_.stages) {
      const SourceScope scope(stage->location);
      const OperatorScope call(stage->call);
      if (holds_complex(*stage)) {
        expand(stage);
      } else {
        rebuilder_.keep(stage);
      }
    }
    for (const Tensor& output : graph_.outputs) packed(output, output.name());
    return rebuilder_.updated(graph_);
  }

 private:
  void expand(const StagePtr& old) {
    const bool sums_complex = old->combiner && old->combiner->kind == ReducerKind::Sum &&
                              is_complex(old->outputs[0].dtype) &&
                              has_part_dimension(old->shape.size());
    if (old->is_alias()) return expand_alias(old);
    Stage stage = map_expressions(rebuilder_.updated(*old), std::ref(arithmetic_));
    if (sums_complex) return sum_packed(old, std::move(stage));
    switch (old->kind) {
      case StageKind::Constant: stage.data = packed_data(*old->data); [[fallthrough]];
      case StageKind::Placeholder: return define_packed(old, std::move(stage));
      case StageKind::Extern: return expand_extern(old, std::move(stage));
      case StageKind::State: return expand_state(old);
      default: return define_parts(old, std::move(stage));
    }
  }

  void expand_state(const StagePtr& old) {
    const DType dtype = part_type(old->outputs[0].dtype);
    read_as_parts({old, 0}, state(old->shape, dtype, old->name() + "_real"),
                  state(old->shape, dtype, old->name() + "_imag"));
  }

  void expand_alias(const StagePtr& old) {
    const Tensor& value = old->operands.front();
    if (old->kind == StageKind::Update) {
      const Tensor now = in_place(packed(value, old->name()), rebuilder_[old->operands[1]]);
      rebuilder_.replace({old, 0}, now);
      return read_as({old, 0}, reader_of(value));
    }
    std::vector<StateDefinition> states;
    for (const auto& [own, definition] : states_of(*old)) {
      for (std::size_t i = 0; i < parts(own).size(); ++i)
        states.push_back({parts(own)[i], parts(definition)[i]});
    }
    const std::vector<Tensor>& halves = parts(value);
    if (halves.size() == 1) return rebuilder_.replace({old, 0}, with_states(halves[0], states));
    read_as_parts({old, 0}, with_states(halves[0], states), with_states(halves[1], states));
  }

  static Array packed_data(const Array& data) {
    const std::vector<std::int64_t> shape(data.shape().begin(), data.shape().end());
    return {View(data.data(), part_type(data.dtype()), packed_shape(shape, std::int64_t{2})),
            std::make_shared<const Array>(data)};
  }

  /// A sum treats both parts alike, so it takes them as one more axis. A scatter into an input can
  /// then still work in place.
  void sum_packed(const StagePtr& old, Stage stage) {
    const Axis part = axis(2, "part");
    const Expr pair = stage.values[0];
    stage.axes.push_back(part);
    stage.values = {select(part == 0, pair->operands[0], pair->operands[1])};
    stage.combiner = instantiate(sum.definition(), {stage.values[0].dtype()});
    if (stage.kind == StageKind::Scatter) {
      stage.index.push_back(part);
      stage.operands = {packed(old->operands[0], old->name() + "_start")};
    }
    define_packed(old, std::move(stage));
  }

  void expand_extern(const StagePtr& old, Stage stage) {
    for (std::size_t i = 0; i < stage.operands.size(); ++i) {
      stage.operands[i] = packed(old->operands[i], old->operands[i].name() + "_packed");
    }
    const bool packs_results = std::ranges::any_of(old->outputs, is_complex, &Stage::Output::dtype);
    stage.function = on_packed_buffers(*old, packs_results);
    if (packs_results) return define_packed(old, std::move(stage));
    for (const Tensor& now : define(std::move(stage))) rebuilder_.replace({old, now.output()}, now);
  }

  void define_packed(const StagePtr& old, Stage stage) {
    stage.shape = packed_shape(old->shape);
    for (Stage::Output& output : stage.outputs) {
      if (!is_complex(output.dtype)) output.name += "_spread";
      output.dtype = part_type(output.dtype);
    }
    for (const Tensor& now : define(std::move(stage))) {
      const Tensor before(old, now.output());
      const auto part = [now, shape = old->shape](const Indices& i, int which) {
        return now(packed_index(shape, i, which));
      };
      if (is_complex(before.dtype())) {
        rebuilder_.replace(before, now);
        read_as(before, [part](const Indices& i) { return complex(part(i, 0), part(i, 1)); });
      } else {
        const std::vector<Axis> axes = axes_of(old->shape);
        rebuilder_.replace(before,
                           compute(axes, part({axes.begin(), axes.end()}, 0), before.name()));
      }
    }
  }

  void define_parts(const StagePtr& old, Stage stage) {
    stage.values = arithmetic_.parts(stage.values);
    if (stage.combiner) stage.combiner = arithmetic_.parts(stage.combiner);
    stage.operands.clear();
    for (const Tensor& initial : old->operands) {
      for (const Tensor& part : parts(initial)) stage.operands.push_back(part);
    }
    stage.outputs.clear();
    for (int i = 0; i < std::ssize(old->outputs); ++i) {
      const auto& [name, dtype] = old->outputs[i];
      // An output's own name goes to its packed form.
      const bool renamed = is_complex(dtype) && is_output({old, i});
      stage.outputs.push_back({renamed ? name + "_real" : name, part_type(dtype)});
      if (is_complex(dtype)) stage.outputs.push_back({name + "_imag", part_type(dtype)});
    }

    const std::vector<Tensor> results = define(std::move(stage));
    auto next = results.begin();
    for (int i = 0; i < std::ssize(old->outputs); ++i) {
      const Tensor& first = *next++;
      if (is_complex(old->outputs[i].dtype)) {
        read_as_parts({old, i}, first, *next++);
      } else {
        rebuilder_.replace({old, i}, first);
      }
    }
  }

  bool is_output(const Tensor& tensor) const {
    return std::ranges::any_of(graph_.outputs, [&](const Tensor& output) {
      return output.same_as(tensor) || graph_.definitions(output).same_as(tensor);
    });
  }

  void read_as(const Tensor& old, const Rebuilder::Reader& pair) {
    rebuilder_.replace_reads(old, pair);
    pairs_[key_of(old)] = pair;
  }

  void read_as_parts(const Tensor& old, const Tensor& first, const Tensor& second) {
    parts_[key_of(old)] = {first, second};
    read_as(old, [=](const Indices& index) { return complex(first(index), second(index)); });
  }

  const Rebuilder::Reader& reader_of(const Tensor& old) const { return pairs_.at(key_of(old)); }

  /// The one or two real tensors that hold the parts of `old`.
  const std::vector<Tensor>& parts(const Tensor& old) {
    std::vector<Tensor>& known = parts_[key_of(old)];
    if (!known.empty()) return known;
    if (!is_complex(old.dtype())) return known = {rebuilder_[old]};
    const std::vector<Axis> axes = axes_of(old.shape());
    return known = compute(axes, reader_of(old)({axes.begin(), axes.end()})->operands,
                           {old.name() + "_start_real", old.name() + "_start_imag"});
  }

  /// The real tensor with the memory layout of `old`. If it has to be made, it takes `name`.
  Tensor packed(const Tensor& old, const std::string& name) {
    if (!is_complex(rebuilder_[old].dtype())) return rebuilder_[old];
    const SourceScope scope(old.stage()->location);
    const std::vector<Axis> axes = axes_of(packed_shape(old.shape()));
    Indices index(axes.begin(), axes.begin() + old.rank());
    Expr part = axes.back();
    if (!has_part_dimension(index.size())) {
      index.back() = floordiv(part, 2);
      part = part % 2;
    }
    const Expr pair = reader_of(old)(index);
    const Tensor now = compute(axes, select(part == 0, pair->operands[0], pair->operands[1]),
                               is_output(old) ? old.name() : name);
    rebuilder_.replace(old, now);
    rebuilder_.replace_reads(old, reader_of(old));
    return now;
  }

  const Graph& graph_;
  Rebuilder rebuilder_;
  ComplexArithmetic arithmetic_;
  std::map<TensorKey, Rebuilder::Reader> pairs_;
  std::map<TensorKey, std::vector<Tensor>> parts_;
};

}  // namespace

Graph expand_complex(const Graph& graph) {
  const auto is_affected = [](const StagePtr& stage) { return holds_complex(*stage); };
  return std::ranges::any_of(graph.stages, is_affected) ? Expansion(graph).run() : graph;
}

}  // namespace texc::ir
