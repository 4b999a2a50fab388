#include "ir/print_function.h"

#include <set>

#include "base/diagnostics.h"
#include "ir/print_expr.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// A subexpression that a statement uses more than once gets a name if it nests at least this deep.
constexpr int depth_worth_naming = 5;

class FunctionPrinter {
 public:
  std::string operator()(const Function& function) {
    const Parameters& parameters = function.parameters;
    for (const Expr& size : parameters.sizes) visible_.insert(name_of(size));
    std::vector<BufferPtr> inputs = parameters.inputs;
    inputs.insert(inputs.end(), parameters.constants.begin(), parameters.constants.end());
    text_ = fmt::format("kernel({}) -> ({}):\n", declare(inputs), declare(parameters.outputs));
    print(function.body);
    return std::move(text_);
  }

 private:
  std::string declare(const std::vector<BufferPtr>& buffers) {
    std::vector<std::string> texts;
    texts.reserve(buffers.size());
    for (const BufferPtr& buffer : buffers) {
      texts.push_back(fmt::format("{}: {}[{}]", buffer->name, texc::to_string(buffer->dtype),
                                  expr_(buffer->shape)));
    }
    return join(texts, ", ");
  }

  /// Names `e` until the enclosing block ends, without hiding any other name.
  std::string introduce(const Expr& e, const std::string& wanted) {
    std::string name = wanted;
    while (!visible_.insert(name).second) name += '\'';
    expr_.set_name(e, name);
    introduced_.emplace_back(e, name);
    return name;
  }

  void forget_since(std::size_t count) {
    for (; introduced_.size() > count; introduced_.pop_back()) {
      expr_.forget_name(introduced_.back().first);
      visible_.erase(introduced_.back().second);
    }
  }

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += indent_ + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  void print(const Block& block) {
    const std::size_t before = introduced_.size();
    indent_ += "  ";
    if (block.empty()) line("pass");
    for (const Statement& statement : block) {
      std::visit([&](const auto& s) { print(s); },
                 static_cast<const Statement::variant&>(statement));
    }
    indent_.resize(indent_.size() - 2);
    forget_since(before);
  }

  void print(const For& loop) {
    const std::string kind =
        loop.kind == LoopKind::Serial ? "" : fmt::format("{} ", to_string(loop.kind));
    const std::size_t before = introduced_.size();
    const std::string range = expr_(loop.begin) + ".." + expr_(loop.end);
    line("{}for {} in {}:", kind, introduce(loop.variable, name_of(loop.variable)), range);
    print(loop.body);
    forget_since(before);
  }

  void print(const If& branch) {
    line("if {}:", expr_(branch.condition));
    print(branch.body);
    if (branch.otherwise.empty()) return;
    line("else:");
    print(branch.otherwise);
  }

  void name_shared_values(const std::vector<Expr>& values) {
    ExprMap<int> uses;
    for (const Expr& value : values) ++uses[value];
    visit(values, [&](const Expr& e) {
      for (const Expr& operand : e->operands) ++uses[operand];
    });
    int count = 0;
    visit(values, [&](const Expr& e) {
      if (uses[e] < 2 || e->depth < depth_worth_naming || e->is_index || e->op == Op::Load) return;
      const std::string value = expr_(e);
      line("let {} = {}", introduce(e, fmt::format("t{}", count++)), value);
    });
  }

  void print(const Store& store) {
    const std::size_t before = introduced_.size();
    name_shared_values(store.values);
    std::string assignment = "=";
    if (store.combiner) {
      const ReducerKind kind = store.combiner->kind;
      assignment = kind == ReducerKind::Sum    ? "+="
                   : kind == ReducerKind::Prod ? "*="
                                               : store.combiner->name + "=";
    }
    line("{}{} {} {}", store.is_atomic ? "atomic " : "", expr_(store.targets), assignment,
         expr_(store.values));
    forget_since(before);
  }

  void print(const Let& let) {
    const std::string value = expr_(let.value);
    line("let {} = {}", introduce(let.variable, name_of(let.variable)), value);
  }

  void print(const Allocate& allocate) {
    static constexpr std::string_view words[] = {"", "allocate", "register", "shared"};
    line("{}{} {}{}", allocate.buffer->is_swizzled ? "swizzled " : "",
         words[static_cast<int>(allocate.buffer->kind)], declare({allocate.buffer}),
         allocate.initial.defined() ? " = " + expr_(allocate.initial) : "");
  }

  void print(const Free& free) { line("free {}", free.buffer->name); }
  void print(const Assert& check) { line("assert {}", expr_(check.condition)); }
  void print(const Prefetch& prefetch) { line("prefetch {}", expr_(prefetch.target)); }

  static std::string names_of(const std::vector<BufferPtr>& buffers) {
    std::vector<std::string> names;
    names.reserve(buffers.size());
    for (const BufferPtr& buffer : buffers) names.push_back(buffer->name);
    return join(names, ", ");
  }

  void print(const CallFunction& call) {
    const bool sorts = call.calls<SortUpdates>() || call.calls<SortRows>();
    line("{}({})",
         sorts                    ? "sort"
         : call.calls<TakeSize>() ? "take_size"
                                  : "extern",
         names_of(call.buffers));
  }

  void print(const SortRow& sort) {
    line("{}, {} = the {} {} of {} from {}", expr_(sort.values), expr_(sort.positions),
         expr_(sort.count), sort.is_descending ? "greatest" : "least", expr_(sort.length),
         expr_(sort.row));
  }

  void print(const Launch& launch) {
    std::vector<Expr> threads;
    threads.reserve(launch.threads.size());
    for (const Axis& thread : launch.threads) threads.push_back(thread.hi());
    line("launch [{}] blocks of [{}] threads:",
         expr_(std::vector(launch.blocks.begin(), launch.blocks.end())), expr_(threads));
    print(launch.body);
  }

  void print(const Fill& fill) {
    line("fill {}{}{}:", names_of(fill.buffers), fill.is_asynchronous ? " asynchronously" : "",
         fill.kind == Fill::Kind::Ahead ? " ahead" : "");
    print(fill.body);
  }

  void print(const Collective& collective) {
    static constexpr std::string_view names[] = {"barrier",
                                                 "commit_copies",
                                                 "await_copies",
                                                 "load_matrices",
                                                 "load_transposed_matrices",
                                                 "multiply_matrices",
                                                 "take_ticket",
                                                 "publish",
                                                 "look_back"};
    line("{}({})", names[static_cast<int>(collective.kind)], expr_(collective.operands));
  }

  ExprPrinter expr_;
  std::set<std::string> visible_;
  std::vector<std::pair<Expr, std::string>> introduced_;
  std::string indent_;
  std::string text_;
};

}  // namespace

std::string to_string(const Function& function) { return FunctionPrinter()(function); }

}  // namespace texc::ir
