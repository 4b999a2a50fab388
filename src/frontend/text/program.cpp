// A `.te` file, a statement at a time.

#include "texc/program.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "base/quoting.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/outdated_schedule.h"
#include "frontend/text/statements.h"
#include "ir/operator_call.h"

namespace texc {
namespace text {
namespace {

class ProgramReader {
 public:
  explicit ProgramReader(const Source& source)
      : source_(source), parser_(source), symbols_(source) {}

  Program read() && {
    std::string_view last = source_.text();
    while (parser_.peek().kind != Token::Kind::End) {
      if (parser_.accept("\n")) continue;
      last = parser_.peek().text;
      const SourceScope scope(source_.locate(last));
      read_statement(parser_.name("a statement"));
      parser_.expect_end_of_line();
    }
    if (program_.outputs.empty()) {
      source_.fail(last, "the program has no output", "name its results, as in: output C");
    }
    symbols_.expect_states_defined();
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
      Tensor& output = program_.outputs[i] = symbols_.with_states(program_.outputs[i]);
      if (const std::string_view input = updated_inputs_[i]; !input.empty())
        output = source_.blame(input, [&] { return in_place(output, symbols_.tensor(input)); });
    }
    if (has_outdated_schedule(program_, schedule_text_, symbols_)) program_.schedule.reset();
    return std::move(program_);
  }

 private:
  struct Statement {
    std::string_view keyword;
    void (*read)(ProgramReader&);
  };

  void read_statement(std::string_view keyword) {
    using Self = ProgramReader;
    static constexpr auto statements = std::to_array<Statement>({
        {"placeholder",
         [](Self& r) { r.program_.inputs.push_back(read_placeholder(r.parser_, r.symbols_)); }},
        {"var", [](Self& r) { r.read_sizes(); }},
        {"reduce_axis", [](Self& r) { r.read_reduce_axis(); }},
        {"compute", [](Self& r) { read_compute(r.parser_, r.symbols_); }},
        {"scatter", [](Self& r) { read_scatter(r.parser_, r.symbols_); }},
        {"scan", [](Self& r) { read_scan(r.parser_, r.symbols_); }},
        {"reducer", [](Self& r) { read_reducer(r.parser_, r.symbols_); }},
        {"let", [](Self& r) { read_let(r.parser_, r.symbols_); }},
        {"output", [](Self& r) { r.read_outputs(); }},
        {"schedule", [](Self& r) { r.read_schedule(); }},
        {"constant", [](Self& r) { read_constant(r.parser_, r.symbols_, r.arrays_); }},
        {"require", [](Self& r) { r.read_requirement(); }},
        {"size", [](Self& r) { r.read_computed_size(); }},
        {"state", [](Self& r) { read_state(r.parser_, r.symbols_); }},
    });
    const auto* found = std::ranges::find(statements, keyword, &Statement::keyword);
    if (found != statements.end()) return found->read(*this);

    std::vector<std::string> keywords;
    for (const Statement& statement : statements) keywords.emplace_back(statement.keyword);
    const std::string near = suggestion(keyword, keywords);
    throw Error(fmt::format("there is no statement called {}", keyword),
                near.empty() ? "a statement starts with " + listed(keywords, "or") : near);
  }

  void read_schedule() {
    if (program_.schedule) throw Error("the program already has a schedule", "keep one block");
    const std::string_view opener = parser_.peek().text;
    program_.schedule = read_schedule_block(parser_, symbols_);
    schedule_text_ = {opener.begin(), parser_.peek().text.begin()};
  }

  void read_sizes() {
    do {
      symbols_.define_size(size_token());
    } while (parser_.accept(","));
  }

  std::string_view size_token() {
    const bool is_quoted = parser_.peek().kind == Token::Kind::String;
    return is_quoted ? parser_.take().text : parser_.name("the name of a size");
  }

  /// size name = expression
  void read_computed_size() {
    const std::string_view token = size_token();
    parser_.expect("=", "and an expression");
    const Expr value = Evaluator(symbols_).value(parser_.expression());
    symbols_.define_size(token, size_from(value, std::string(without_quotes(token))));
  }

  /// require condition [, "message" [, value]...]
  void read_requirement() {
    Evaluator evaluator(symbols_);
    const Expr condition = evaluator.value(parser_.expression());
    std::string message = "the program requires " + to_string(condition);
    if (parser_.accept(",")) message = parser_.string("a message in quotes");
    std::vector<Expr> values;
    while (parser_.accept(",")) values.push_back(evaluator.value(parser_.expression()));
    // A condition on a computed size holds for the stages below it.
    const auto is_late = [](const Expr& e) { return e->has_computed_size; };
    if (symbols_.names<Tensor>().size() > program_.inputs.size() && !is_late(condition) &&
        std::ranges::none_of(values, is_late))
      throw Error("require must stand above all tensors but placeholders");
    if (!requirements_) {
      requirements_.emplace(std::make_shared<const ir::OperatorCall>(
          ir::OperatorCall{.outer = ir::OperatorScope::current()}));
    }
    ir::require(condition, message, values);
  }

  void read_reduce_axis() {
    const std::string_view name = parser_.name("the name of the axis");
    parser_.expect(":", "and a range, as in k: 0..n");
    symbols_.define(name, Evaluator(symbols_).declared_axis(parser_.range(name)));
  }

  void read_outputs() {
    do {
      const std::string_view name = parser_.name("the name of a tensor");
      program_.outputs.push_back(symbols_.tensor(name));
      updated_inputs_.push_back(parser_.accept("in") ? parser_.name("the input that it updates")
                                                     : std::string_view());
      if (!output_names_.insert(name).second) {
        source_.fail(name, fmt::format("{} is already an output", name));
      }
    } while (parser_.accept(","));
  }

  const Source& source_;
  Parser parser_;
  Symbols symbols_;
  ArrayLoader arrays_;
  Program program_;
  std::string_view schedule_text_;
  std::set<std::string_view> output_names_;
  std::vector<std::string_view> updated_inputs_;  ///< For each output; mostly empty.
  /// Makes each further stage carry what the program requires.
  std::optional<ir::OperatorScope> requirements_;
};

}  // namespace
}  // namespace text

Program parse_program(std::string_view text, std::string filename) {
  return entry_point([&] {
    const text::Source source(text, std::move(filename));
    return text::ProgramReader(source).read();
  });
}

}  // namespace texc
