// Everything is rebuilt through the functions that users call, so a decoded program has passed the
// same checks as any other.

#include <algorithm>
#include <map>
#include <utility>

#include "base/diagnostics.h"
#include "driver/stored/program_format.h"
#include "driver/stored/vocabulary.h"
#include "ir/limits.h"
#include "ir/math_function.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "texc/recurrence.h"

namespace texc::stored {
namespace {

using namespace ir;

/// Reading a schedule recurses. None that compiles comes near this.
constexpr int max_schedule_depth = 256;
/// A printed expression may repeat a name thousands of times.
constexpr std::size_t max_name_bytes = 4096;

void expect(bool holds, std::string_view what) {
  if (!holds) fail("it has {}", what);
}

template <typename Read>
auto read_list(ByteReader& in, Read read) {
  std::vector<decltype(read())> items;
  for (std::size_t i = in.count(); i > 0; --i) items.push_back(read());
  return items;
}

int read_int(ByteReader& in) {
  const std::int64_t value = in.integer();
  expect(std::in_range<int>(value), "a number out of range");
  return static_cast<int>(value);
}

std::string read_name(ByteReader& in) {
  const std::string_view name = in.text();
  expect(name.size() <= max_name_bytes, "too long a name");
  return std::string(name);
}

/// What expressions may refer to.
struct Names {
  std::vector<Expr> variables;
  std::vector<std::vector<Tensor>> stages;
  bool in_reducer = false;
};

Tensor read_tensor(ByteReader& in, const Names& names) {
  const std::vector<Tensor>& results = names.stages[in.index(names.stages.size())];
  return results[in.index(results.size())];
}

Expr read_number(ByteReader& in) {
  const DType dtype = read_dtype(in);
  const std::int64_t value = in.integer();
  expect(!is_complex(dtype), "a complex literal");
  return is_float(dtype) ? make_float(dtype, std::bit_cast<double>(value))
                         : make_const(dtype, value);
}

Expr call(std::string_view name, const std::vector<Expr>& operands) {
  const std::optional<MathFunction> function = math_function_named(name);
  if (!function) fail("it has an unknown function");
  expect(operands.size() == (*function < MathFunction::Pow ? 1 : 2) &&
             is_float(operands.front().dtype()) &&
             operands.front().dtype() == operands.back().dtype(),
         "a function with the wrong operands");
  return make_math(*function, operands);
}

Reducer read_reducer(ByteReader& in);

/// Reads nodes, and then references to them.
class Nodes {
 public:
  Nodes(ByteReader& in, const Names& names) : in_(in), names_(names) {
    for (std::string_view word = in.text(); !word.empty(); word = in.text()) {
      for (const Expr& e : word == "reduce" ? read_reduction() : std::vector{read(word)}) {
        expect(e->depth <= max_expression_depth, "an expression that nests too deep");
        nodes_.push_back(e);
      }
    }
  }

  Expr one() { return nodes_[in_.index(nodes_.size())]; }
  std::vector<Expr> list() {
    return read_list(in_, [&] { return one(); });
  }
  std::vector<Axis> axes() {
    return read_list(in_, [&] {
      const Expr variable = one();
      expect(variable->op == Op::Var && variable->variable().kind == Variable::Kind::Axis,
             "an axis that is no variable");
      const Expr lo = as_index(one(), "a bound");
      return Axis(variable, lo, as_index(one(), "a bound"));
    });
  }

 private:
  std::vector<Expr> operands(std::size_t count) {
    std::vector<Expr> found = list();
    expect(found.size() == count, "an operation with the wrong number of operands");
    return found;
  }

  Expr leaf(Expr e) {
    operands(0);
    return e;
  }

  Expr read(std::string_view word) {
    if (word == "number") return leaf(read_number(in_));
    if (word == "variable") {
      const Expr& variable = names_.variables[in_.index(names_.variables.size())];
      expect(variable.defined(), "a size that is used before it is computed");
      return leaf(variable);
    }
    if (word == "read") {
      const Tensor tensor = read_tensor(in_, names_);
      return tensor(list());
    }
    if (word == "cast" || word == "bitcast") {
      const DType dtype = read_dtype(in_);
      return (word == "cast" ? cast : bitcast)(operands(1)[0], dtype);
    }
    if (word == "function") {
      const std::string_view name = in_.text();
      return call(name, list());
    }
    if (word == "select") {
      const std::vector<Expr> x = operands(3);
      return select(x[0], x[1], x[2]);
    }
    const auto* unary = std::ranges::find(unary_words, word, &UnaryWord::word);
    if (unary != unary_words.end()) return unary->make(operands(1)[0]);
    const auto* binary = std::ranges::find(binary_words, word, &BinaryWord::word);
    expect(binary != binary_words.end(), "an unknown operation");
    const std::vector<Expr> x = operands(2);
    return binary->make(x[0], x[1]);
  }

  std::vector<Expr> read_reduction() {
    expect(!names_.in_reducer, "a reduction in a reducer");
    const Reducer reducer = read_reducer(in_);
    const std::vector<Axis> over = axes();
    const Expr where = one();
    return reducer(list(), over, where);
  }

  ByteReader& in_;
  const Names& names_;
  std::vector<Expr> nodes_;
};

std::vector<Expr> apply_function(std::string_view function, std::vector<Expr> operands) {
  ByteReader in(function);
  const Names names{std::move(operands), {}, true};
  std::vector<Expr> results = Nodes(in, names).list();
  in.expect_end();
  return results;
}

/// The reducer refers to the bytes of `in`.
Reducer read_reducer(ByteReader& in) {
  const auto* known = std::ranges::find(reducer_words, in.text(), &ReducerWord::word);
  expect(known != reducer_words.end(), "an unknown reducer");
  if (known->builtin != nullptr) return *known->builtin;

  ReducerDefinition definition{known->kind};
  definition.options.name = read_name(in);
  definition.options.commutative = in.index(2) == 1;
  definition.combine = [function = in.text(), known](std::vector<Expr> operands,
                                                     const std::vector<Expr>& later) {
    expect(known->kind == ReducerKind::Custom || (later.size() == 2 && later[0].dtype() == Int64),
           "an argmin or argmax without an index");
    operands.insert(operands.end(), later.begin(), later.end());
    return apply_function(function, std::move(operands));
  };
  definition.identity = [function = in.text()](const std::vector<DType>&) {
    return apply_function(function, {});
  };
  return Reducer(std::make_shared<const ReducerDefinition>(std::move(definition)));
}

class Decoder {
 public:
  explicit Decoder(const Record& record) : in_(record.bytes), arrays_(record.arrays) {}

  Recipe run() {
    Recipe recipe;
    recipe.options = read_options();
    for (std::size_t i = in_.count(); i > 0; --i) read_variable();

    const auto call = std::make_shared<OperatorCall>();
    const OperatorScope scope(call);
    for (std::size_t i = in_.count(); i > 0; --i) {
      names_.stages.push_back(read_stage());
      define_computed_size();
    }
    recipe.inputs = read_tensors();
    recipe.outputs = read_tensors();
    call->requirements = read_list(in_, [&] { return read_requirement(); });
    if (choose("auto", "schedule")) recipe.options.schedule = read_schedule(0);
    in_.expect_end();
    return recipe;
  }

 private:
  /// Reads one of two words, and tells whether it is the second.
  bool choose(std::string_view first, std::string_view second) {
    const std::string_view word = in_.text();
    if (word != first && word != second) fail("it has neither {} nor {}", first, second);
    return word == second;
  }

  BuildOptions read_options() {
    BuildOptions options;
    options.target = choose("cpu", "cuda") ? Device::Cuda : Device::Cpu;
    options.cpu = in_.text();
    options.arch = in_.text();
    options.threads = read_int(in_);
    const std::size_t flags = in_.index(4);
    options.repeatable = (flags & 1) != 0;
    options.tf32 = (flags & 2) != 0;
    for (std::size_t i = in_.count(); i > 0; --i) {
      const std::string name(in_.text());
      options.sizes[name] = in_.integer();
    }
    return options;
  }

  /// A computed size has no variable until its stage has been read.
  void read_variable() {
    const std::string_view kind = in_.text();
    expect(kind == "size" || kind == "axis" || kind == "computed", "an unknown kind of variable");
    std::string name = read_name(in_);
    if (kind == "computed") {
      computed_sizes_.try_emplace(in_.number(), names_.variables.size(), std::move(name));
      names_.variables.emplace_back();
      return;
    }
    names_.variables.push_back(make_variable(
        std::move(name), kind == "size" ? Variable::Kind::Size : Variable::Kind::Axis));
  }

  void define_computed_size() {
    const auto found = computed_sizes_.find(names_.stages.size() - 1);
    if (found == computed_sizes_.end()) return;
    const Tensor& source = names_.stages.back().front();
    expect(
        source.stage()->kind == StageKind::Compute && source.rank() == 0 && source.dtype() == Int64,
        "a size that is no computed integer");
    const auto& [place, name] = found->second;
    names_.variables[place] = make_computed_size(name, source.stage());
  }

  Tensor read_alias(bool is_update) {
    const std::vector<Tensor> operands = read_tensors();
    expect(is_update ? operands.size() == 2 : operands.size() % 2 == 1,
           "a wrong number of tensors");
    if (is_update) return in_place(operands[0], operands[1]);
    std::vector<StateDefinition> states;
    for (std::size_t i = 1; i < operands.size(); i += 2)
      states.push_back(define_state(operands[i], operands[i + 1]));
    return with_states(operands.front(), states);
  }

  std::vector<Tensor> read_tensors() {
    return read_list(in_, [&] { return read_tensor(in_, names_); });
  }

  std::vector<Tensor> read_stage() {
    std::vector<std::string> names = read_list(in_, [&] { return read_name(in_); });
    expect(!names.empty(), "a stage without a name");
    const SourceScope scope({std::string(in_.text()), read_int(in_), read_int(in_)});
    Nodes nodes(in_, names_);

    const std::string_view kind = in_.text();
    if (kind == "constant") return {constant(arrays_[in_.index(arrays_.size())], names[0])};
    if (kind == "placeholder" || kind == "state") {
      const DType dtype = read_dtype(in_);
      return {(kind == "state" ? state : placeholder)(nodes.list(), dtype, names[0])};
    }
    if (kind == "recurrence" || kind == "update") return {read_alias(kind == "update")};
    if (kind == "order") {
      const Tensor rows = read_tensor(in_, names_);
      const Expr count = nodes.one();
      return order(rows, count, in_.index(2) == 1, std::move(names));
    }
    const std::vector<Axis> axes = nodes.axes();
    const std::vector<Expr> values = nodes.list();
    if (kind == "compute") return compute(axes, values, std::move(names));
    const Reducer reducer = read_reducer(in_);
    if (kind == "scan")
      return scan(axes, values, axes[in_.index(axes.size())], reducer, std::move(names));
    expect(kind == "scatter", "an unknown kind of stage");
    const std::vector<Tensor> initial = read_tensors();
    const std::vector<Expr> index = nodes.list();
    return scatter(initial, index, values, axes, reducer, std::move(names), nodes.one());
  }

  Requirement read_requirement() {
    Nodes nodes(in_, names_);
    Requirement requirement{as_condition(nodes.one(), "a requirement"), std::string(in_.text()),
                            nodes.list()};
    const auto check = [](const Expr& e) {
      const bool is_axis = e->op == Op::Var && !is_size(e);
      expect(
          !is_axis && !e->reads_memory && !e->reduces && (e.dtype() == Int64 || e.dtype() == Bool),
          "a requirement on more than sizes");
    };
    visit({requirement.condition}, check);
    visit(requirement.values, check);
    return requirement;
  }

  Schedule read_schedule(int depth) {
    expect(depth <= max_schedule_depth, "a schedule that nests too deep");
    Schedule schedule;
    for (std::string_view line = in_.text(); !line.empty(); line = in_.text()) {
      if (line != "specialize") {
        schedule.add(line);
        continue;
      }
      const Expr condition = Nodes(in_, names_).one();
      schedule.specialize(condition, read_schedule(depth + 1));
    }
    return schedule;
  }

  ByteReader in_;
  const std::vector<Array>& arrays_;
  Names names_;
  /// By the position of its stage, that of each among the variables, and its name.
  std::map<std::uint64_t, std::pair<std::size_t, std::string>> computed_sizes_;
};

}  // namespace

Recipe decode_program(const Record& record) { return Decoder(record).run(); }

}  // namespace texc::stored
