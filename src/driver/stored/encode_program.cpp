#include <algorithm>

#include "base/diagnostics.h"
#include "base/fields.h"
#include "driver/stored/program_format.h"
#include "driver/stored/vocabulary.h"
#include "ir/math_function.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "schedule/directive.h"

namespace texc::stored {
namespace {

using namespace ir;
using schedule::Directive;
using schedule::Specialization;

using Numbers = ExprMap<std::size_t>;

/// The positions of what expressions refer to.
struct Names {
  Numbers variables;
  std::unordered_map<const Stage*, std::size_t> stages;
};

Numbers numbered(const std::vector<Expr>& list) {
  Numbers numbers;
  for (const Expr& e : list) numbers.emplace(e, numbers.size());
  return numbers;
}

void write_tensor(ByteWriter& out, const Tensor& tensor, const Names& names) {
  out.number(names.stages.at(tensor.stage().get()));
  out.number(tensor.output());
}

void write_reducer(ByteWriter& out, const Combiner& combiner);

/// Writes some expressions' nodes, each once and operands first, and then refers to them.
class Nodes {
 public:
  Nodes(ByteWriter& out, const Names& names, const std::vector<Expr>& roots)
      : out_(out), names_(names) {
    visit(roots, [&](const Expr& e) {
      if (!numbers_.contains(e)) write(e);
    });
    out_.text("");
  }

  void refer(const Expr& e) { out_.number(numbers_.at(e)); }
  void refer(const std::vector<Expr>& list) {
    out_.list(list, [&](const Expr& e) { refer(e); });
  }
  void refer(const std::vector<Axis>& axes) {
    out_.list(axes, [&](const Axis& axis) {
      for (const Expr& part : {Expr(axis), axis.lo(), axis.hi()}) refer(part);
    });
  }

 private:
  void write(const Expr& e) {
    if (e->op == Op::Reduce) return write_reduction(Reduction::of(e));
    write_word(e);
    refer(e->operands);
    numbers_.emplace(e, numbers_.size());
  }

  void write_word(const Expr& e) {
    switch (e->op) {
      case Op::Const:
        out_.text("number");
        out_.text(to_string(e.dtype()));
        return out_.integer(e->value);
      case Op::Var: out_.text("variable"); return out_.number(names_.variables.at(e));
      case Op::Read: out_.text("read"); return write_tensor(out_, tensor_of(e), names_);
      case Op::Cast: out_.text("cast"); return out_.text(to_string(e.dtype()));
      case Op::Bitcast: out_.text("bitcast"); return out_.text(to_string(e.dtype()));
      case Op::Math: out_.text("function"); return out_.text(to_string(math_function(e)));
      case Op::Select: return out_.text("select");
      default: break;
    }
    const auto* unary = std::ranges::find(unary_words, e->op, &UnaryWord::op);
    if (unary != unary_words.end()) return out_.text(unary->word);
    // That a division is `Mark::Natural` is only a hint, which the simplifier finds again.
    const bool is_division = e->op == Op::FloorDiv || e->op == Op::Mod;
    const auto* binary = std::ranges::find_if(binary_words, [&](const BinaryWord& word) {
      return word.op == e->op && (is_division || word.tie == tie_of(e));
    });
    ensure(binary != binary_words.end(), "an operation has no stored form");
    out_.text(binary->word);
  }

  /// One item, which gives a node for each result.
  void write_reduction(const Reduction& reduction) {
    out_.text("reduce");
    write_reducer(out_, *reduction.combiner);
    refer(reduction.axes);
    refer(reduction.where);
    refer(reduction.sources);
    for (std::size_t i = 0; i < reduction.sources.size(); ++i) {
      numbers_.emplace(reduction.result(i), numbers_.size());
    }
  }

  ByteWriter& out_;
  const Names& names_;
  Numbers numbers_;
};

void write_expressions(ByteWriter& out, const std::vector<Expr>& list, const Names& names) {
  Nodes(out, names, list).refer(list);
}

void write_reducer(ByteWriter& out, const Combiner& combiner) {
  const auto* known = std::ranges::find(reducer_words, combiner.kind, &ReducerWord::kind);
  ensure(known != reducer_words.end(), "a reducer has no stored form");
  out.text(known->word);
  if (known->builtin != nullptr) return;

  out.text(combiner.name);
  out.number(combiner.commutative ? 1 : 0);
  std::vector<Expr> operands = combiner.earlier;
  operands.insert(operands.end(), combiner.later.begin(), combiner.later.end());
  for (const std::vector<Expr>* list : {&combiner.results, &combiner.identity}) {
    ByteWriter function;
    write_expressions(function, *list, {numbered(operands), {}});
    out.text(function.take());
  }
}

/// All that a stage's nodes must cover.
std::vector<Expr> roots_of(const Stage& stage) {
  if (stage.kind == StageKind::Placeholder || stage.kind == StageKind::State ||
      stage.kind == StageKind::Order)
    return stage.shape;
  if (stage.kind == StageKind::Constant || stage.is_alias()) return {};
  std::vector<Expr> roots = stage.expressions();
  roots.insert(roots.end(), stage.axes.begin(), stage.axes.end());
  return roots;
}

std::vector<Expr> roots_of(const Requirement& requirement) {
  std::vector<Expr> roots = requirement.values;
  roots.push_back(requirement.condition);
  return roots;
}

void add_conditions(const Schedule& schedule, std::vector<Expr>& roots) {
  for (const Directive& directive : schedule.directives()) {
    const auto* fork = directive.as<Specialization>();
    if (fork == nullptr) continue;
    roots.push_back(fork->condition);
    add_conditions(fork->alternative, roots);
  }
}

class Encoder {
 public:
  Encoder(const Graph& graph, const BuildOptions& options)
      : graph_(graph), options_(options), requirements_(requirements_of(graph.stages)) {
    for (Requirement& requirement : requirements_) {
      for (Expr& value : requirement.values) value = settled(value);
    }
  }

  Record run() {
    write_options();
    write_variables();
    out_.list(graph_.stages, [&](const StagePtr& stage) {
      write_stage(*stage);
      names_.stages.emplace(stage.get(), names_.stages.size());
    });
    write_tensors(graph_.inputs);
    write_tensors(graph_.outputs);
    out_.list(requirements_, [&](const Requirement& requirement) {
      Nodes nodes(out_, names_, roots_of(requirement));
      nodes.refer(requirement.condition);
      out_.text(requirement.message);
      nodes.refer(requirement.values);
    });
    out_.text(options_.schedule ? "schedule" : "auto");
    if (options_.schedule) write_schedule(*options_.schedule);
    return {out_.take(), std::move(arrays_)};
  }

 private:
  void write_options() {
    static_assert(detail::field_count<BuildOptions>() == 13,
                  "a new option that changes the code must be stored, or the cache goes wrong");
    out_.text(options_.target == Device::Cpu ? "cpu" : "cuda");
    out_.text(options_.cpu);
    out_.text(options_.arch);
    out_.integer(options_.threads);
    out_.number((options_.repeatable ? 1 : 0) + (options_.tf32 ? 2 : 0));
    out_.list(options_.sizes, [&](const auto& size) {
      out_.text(size.first);
      out_.integer(size.second);
    });
  }

  /// In order of rank, by which the simplifier sorts terms, so that the code comes out the same.
  void write_variables() {
    std::vector<Expr> roots;
    const auto add = [&](const std::vector<Expr>& more) {
      roots.insert(roots.end(), more.begin(), more.end());
    };
    for (const StagePtr& stage : graph_.stages) add(roots_of(*stage));
    for (const Requirement& requirement : requirements_) add(roots_of(requirement));
    if (options_.schedule) add_conditions(*options_.schedule, roots);

    std::vector<Expr> variables = collect(roots, Op::Var);
    std::ranges::sort(variables, {}, [](const Expr& e) { return e->rank; });
    out_.list(variables, [&](const Expr& e) {
      out_.text(is_computed_size(e) ? "computed" : is_size(e) ? "size" : "axis");
      out_.text(name_of(e));
      if (!is_computed_size(e)) return;
      const StagePtr& source = graph_.computed_sizes.at(e).stage();
      out_.number(std::ranges::find(graph_.stages, source) - graph_.stages.begin());
    });
    names_.variables = numbered(variables);
  }

  void write_stage(const Stage& stage) {
    out_.list(stage.outputs, [&](const Stage::Output& output) { out_.text(output.name); });
    // The messages of checks that fail in a call quote this.
    out_.text(stage.location.file);
    out_.integer(stage.location.line);
    out_.integer(stage.location.column);

    Nodes nodes(out_, names_, roots_of(stage));
    switch (stage.kind) {
      case StageKind::Placeholder:
      case StageKind::State:
        out_.text(stage.kind == StageKind::State ? "state" : "placeholder");
        out_.text(to_string(stage.outputs.front().dtype));
        return nodes.refer(stage.shape);
      case StageKind::Constant:
        out_.text("constant");
        out_.number(arrays_.size());
        return arrays_.push_back(stage.data.value());
      case StageKind::Recurrence:
      case StageKind::Update:
        out_.text(stage.kind == StageKind::Update ? "update" : "recurrence");
        return write_tensors(stage.operands);
      case StageKind::Order:
        out_.text("order");
        write_tensor(out_, stage.operands.front(), names_);
        nodes.refer(stage.shape.back());
        return out_.number(stage.is_descending ? 1 : 0);
      case StageKind::Compute: out_.text("compute"); break;
      case StageKind::Scatter: out_.text("scatter"); break;
      case StageKind::Scan: out_.text("scan"); break;
      case StageKind::Extern: bug("an extern stage has no stored form");
    }
    nodes.refer(stage.axes);
    nodes.refer(stage.values);
    if (stage.kind == StageKind::Compute) return;
    write_reducer(out_, *stage.combiner);
    if (stage.kind == StageKind::Scan) return out_.number(stage.along);
    write_tensors(stage.operands);
    nodes.refer(stage.index);
    nodes.refer(stage.where);
  }

  void write_tensors(const std::vector<Tensor>& tensors) {
    out_.list(tensors, [&](const Tensor& tensor) { write_tensor(out_, tensor, names_); });
  }

  void write_schedule(const Schedule& schedule) {
    for (const Directive& directive : schedule.directives()) {
      if (const auto* command = directive.as<schedule::Command>()) out_.text(spelling(*command));
      const auto* fork = directive.as<Specialization>();
      if (fork == nullptr) continue;
      out_.text("specialize");
      Nodes(out_, names_, {fork->condition}).refer(fork->condition);
      write_schedule(fork->alternative);
    }
    out_.text("");
  }

  const Graph& graph_;
  const BuildOptions& options_;
  std::vector<Requirement> requirements_;
  Names names_;
  ByteWriter out_;
  std::vector<Array> arrays_;
};

}  // namespace

std::string obstacle_to_storing(const Graph& graph) {
  for (const StagePtr& stage : graph.stages) {
    if (stage->kind == StageKind::Extern) {
      return fmt::format("the extern stage {} calls a function of this process", stage->name());
    }
    if (stage->data && stage->data->device() != Device::Cpu) {
      return fmt::format("the constant {} is on a GPU", stage->name());
    }
  }
  return {};
}

Record encode_program(const Graph& graph, const BuildOptions& options) {
  return Encoder(graph, options).run();
}

}  // namespace texc::stored
