// A tensor graph as a `.te` file, a statement for each stage.

#include <algorithm>
#include <set>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "base/printable.h"
#include "base/quoting.h"
#include "frontend/output_files.h"
#include "frontend/text/printer/expression_printer.h"
#include "frontend/text/printer/numbers.h"
#include "ir/gradient/kept_totals.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "texc/text.h"

namespace texc {
namespace text {
namespace {

using namespace ir;

constexpr std::size_t numbers_in_a_line = 8;

class ProgramPrinter {
 public:
  explicit ProgramPrinter(const Graph& graph) : graph_(graph), names_(graph), reducers_(names_) {}

  std::string print() && {
    print_sizes();
    for (const Tensor& input : graph_.inputs) text_ += "placeholder " + declaration(input) + "\n";
    print_large_constants();
    for (const StagePtr& stage : graph_.stages) print_stage(stage);
    print_outputs();
    return std::move(text_);
  }

 private:
  /// An expression that stands outside any axis.
  std::string alone(const Expr& e) { return ExpressionPrinter(names_, reducers_, {e}).whole({e}); }

  std::string names_of(const std::vector<Tensor>& tensors) const {
    std::vector<std::string> list;
    list.reserve(tensors.size());
    for (const Tensor& tensor : tensors) list.push_back(names_.of(tensor));
    return as_tuple(list);
  }

  std::string declaration(const Tensor& tensor) {
    std::vector<std::string> extents;
    for (const Expr& extent : tensor.shape()) extents.push_back(alone(extent));
    return fmt::format("{}: {}[{}]", names_.of(tensor), to_string(tensor.dtype()),
                       join(extents, ", "));
  }

  /// In the order in which they were made, since that orders the terms of every index.
  void print_sizes() {
    std::vector<Expr> sizes = graph_.sizes;
    std::erase_if(sizes, is_computed_size);
    std::ranges::sort(sizes, {}, [](const Expr& size) { return size->rank; });
    std::vector<std::string> list;
    list.reserve(sizes.size());
    for (const Expr& size : sizes) list.push_back(names_.of_size(size));
    if (!list.empty()) text_ += "var " + join(list, ", ") + "\n";
    print_requirements();
  }

  /// Those whose sizes all have values by now.
  void print_requirements() {
    std::vector<Expr> unknown;
    for (const auto& [size, source] : graph_.computed_sizes) {
      if (!printed_.contains(source.stage().get())) unknown.push_back(size);
    }
    const auto waits = [&](const Expr& e) { return uses_any(e, unknown); };
    for (const Requirement& requirement : std::exchange(requirements_, {})) {
      if (waits(requirement.condition) || std::ranges::any_of(requirement.values, waits)) {
        requirements_.push_back(requirement);
        continue;
      }
      text_ += fmt::format("require {}, {}", alone(requirement.condition),
                           in_quotes(requirement.message));
      for (const Expr& value : requirement.values) text_ += ", " + alone(settled(value));
      text_ += "\n";
    }
  }

  void print_large_constants() {
    std::string lines;
    for (const StagePtr& stage : graph_.stages) {
      if (stage->data && !is_listed(*stage->data))
        lines += "placeholder " + declaration({stage, 0}) + "\n";
    }
    if (lines.empty()) return;
    text_ +=
        "# These are constants of the original program. They are too large to list, so here they "
        "are inputs.\n" +
        lines;
  }

  void print_constant(const Tensor& tensor, const Array& data) {
    const std::vector<std::string> numbers = numbers_in(data, names_);
    text_ += "constant " + declaration(tensor) + " = [";
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const bool starts_line = numbers.size() > numbers_in_a_line && i % numbers_in_a_line == 0;
      if (i > 0) text_ += starts_line ? "," : ", ";
      text_ += (starts_line ? "\n  " : "") + numbers[i];
    }
    text_ += "]\n";
  }

  void print_stage(const StagePtr& stage) {
    std::vector<Tensor> results;
    results.reserve(stage->outputs.size());
    for (int i = 0; i < std::ssize(stage->outputs); ++i) results.emplace_back(stage, i);
    printed_.insert(stage.get());
    for (const auto& [size, source] : graph_.computed_sizes) {
      if (source.stage() != stage) continue;
      add(fmt::format("size {} = {}", names_.of_size(size), alone(stage->values.front())));
      return print_requirements();
    }
    switch (stage->kind) {
      case StageKind::Placeholder:
      case StageKind::Recurrence:
      case StageKind::Update: return;
      case StageKind::State:
        if (const Tensor source = graph_.definitions(results.front());
            !printed_.contains(source.stage().get()) && declared_.insert(key_of(source)).second)
          text_ += "state " + declaration(results.front()) + "\n";
        return;
      case StageKind::Order:
        return add(fmt::format("let {} = topk({}, {}, largest={})", names_of(results),
                               names_of(stage->operands), alone(stage->shape.back()),
                               stage->is_descending));
      case StageKind::Constant:
        if (stage->data && is_listed(*stage->data)) print_constant(results.front(), *stage->data);
        return;
      case StageKind::Compute:
      case StageKind::Scan: return print_over_axes(*stage, names_of(results));
      case StageKind::Scatter: {
        ExpressionPrinter printer(names_, reducers_, stage->expressions());
        return add("scatter " + names_of(results) +
                   printer.scatter(*stage, names_of(stage->operands)));
      }
      case StageKind::Extern:
        throw Error(
            fmt::format("the extern stage {} cannot be written in the .te language", stage->name()),
            "it calls a function of this process; print the parts before and after it",
            stage->location);
    }
  }

  void print_over_axes(const Stage& stage, const std::string& name) {
    std::vector<Expr> variables(stage.axes.begin(), stage.axes.end());
    std::vector<Expr> roots = variables;
    roots.insert(roots.end(), stage.values.begin(), stage.values.end());
    ExpressionPrinter printer(names_, reducers_, roots);
    const std::vector<std::string> axes = printer.declare(variables);
    std::vector<std::string> header;
    header.reserve(axes.size());
    for (std::size_t d = 0; d < axes.size(); ++d)
      header.push_back(axes[d] + ": " + alone(stage.shape[d]));
    const std::string value = printer.whole(stage.values);
    if (stage.kind == StageKind::Compute) {
      return add(fmt::format("compute {}[{}] = {}", name, join(header, ", "), value));
    }
    add(fmt::format("scan {}[{}] = {}({}, axis={})", name, join(header, ", "),
                    reducers_.name_of(*stage.combiner), value, axes[stage.along]));
  }

  /// A schedule knows some outputs as copies. Where the text would not give one the same name, or
  /// would list a tensor twice, it becomes a stage.
  void print_outputs() {
    std::vector<std::string> list = names_.outputs();
    std::set<TensorKey> listed;
    for (std::size_t i = 0; i < list.size(); ++i) {
      const Tensor& output = graph_.outputs[i];
      const std::string& own = names_.of(output);
      if (listed.insert(key_of(graph_.definitions(output))).second &&
          (own == list[i] || own == output.name())) {
        list[i] = own;
      } else {
        print_over_axes(*copy_of(output, list[i]).stage(), list[i]);
      }
      if (const std::optional<std::size_t> input = graph_.input_updated_by(output))
        list[i] += " in " + names_.of(graph_.inputs[*input]);
    }
    text_ += "output " + join(list, ", ") + "\n";
  }

  void add(const std::string& statement) {
    text_ += reducers_.take_statements() + statement + "\n";
  }

  const Graph& graph_;
  Names names_;
  Reducers reducers_;
  std::vector<Requirement> requirements_ = requirements_of(graph_.stages);  ///< Yet to print.
  std::set<const Stage*> printed_;
  std::set<TensorKey> declared_;
  std::string text_;
};

}  // namespace
}  // namespace text

std::string to_string(const Program& program) {
  return entry_point([&] {
    // Two stages that share one reduction are scheduled as one, and a text can share it only
    // within one.
    const ir::Graph graph = ir::merge_kept_totals(ir::Graph(program.inputs, program.outputs));
    std::string statements = text::ProgramPrinter(graph).print();
    if (!program.schedule) return statements;
    return statements + "\n" + printable(to_string(*program.schedule), "\n");
  });
}

void save_program(const std::string& path, const Program& program) {
  const std::string text = to_string(program);
  write_all_or_none({{path, {text}}});
}

}  // namespace texc
