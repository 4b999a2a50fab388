// schedule { ... }. `Schedule::add` knows the directives; only the blocks are parsed here.

#include <functional>

#include "base/entry_point.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"
#include "texc/text.h"

namespace texc {
namespace text {
namespace {

using ConditionReader = std::function<Expr(const Syntax&)>;

/// A schedule knows a size by its own name, even if a tensor has that name too.
Expr condition_on_sizes(const Syntax& syntax, const Symbols& symbols) {
  Evaluator evaluator(symbols);
  for (const auto& [name, size] : symbols.sizes()) evaluator.bind(name, size);
  return evaluator.value(syntax);
}

Schedule read_block(Parser& parser, const ConditionReader& condition_of) {
  const Parser::Level level(parser);
  const std::string_view opener = parser.expect("{", "to open the block");
  Schedule schedule;
  while (!parser.accept("}")) {
    if (parser.accept("\n")) continue;
    if (parser.peek().kind == Token::Kind::End) {
      parser.source().fail(opener, "this '{' is never closed");
    }
    if (parser.peek().kind != Token::Kind::Name) parser.refuse("a directive or '}'");

    const SourceScope scope(parser.source().locate(parser.peek().text));
    if (parser.accept("specialize")) {
      const Expr condition = condition_of(parser.expression());
      schedule.specialize(condition, read_block(parser, condition_of));
    } else {
      schedule.add(parser.take_words());
    }
  }
  return schedule;
}

void skip_empty_lines(Parser& parser) {
  while (parser.peek().kind == Token::Kind::Newline) parser.take();
}

}  // namespace

Schedule read_schedule_block(Parser& parser, const Symbols& symbols) {
  return read_block(parser,
                    [&](const Syntax& syntax) { return condition_on_sizes(syntax, symbols); });
}

}  // namespace text

Schedule parse_schedule(std::string_view text, std::string filename) {
  return entry_point([&] {
    const text::Source source(text, std::move(filename));
    text::Parser parser(source);
    text::skip_empty_lines(parser);
    parser.expect("schedule", "and a block of directives in braces");
    // Each name in a condition is a size, which `build` looks up in the program.
    text::Symbols symbols(source);
    Schedule schedule = text::read_block(parser, [&](const text::Syntax& syntax) {
      symbols.define_new_sizes(syntax);
      return text::condition_on_sizes(syntax, symbols);
    });
    text::skip_empty_lines(parser);
    if (parser.peek().kind != text::Token::Kind::End) parser.refuse("nothing after the block");
    return schedule;
  });
}

}  // namespace texc
