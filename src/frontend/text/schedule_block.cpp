// schedule { ... }. `Schedule::add` knows the directives; only the blocks are parsed here.

#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"

namespace texc::text {

Schedule read_schedule_block(Parser& parser, const Symbols& symbols) {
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
      const Expr condition = Evaluator(symbols).value(parser.expression());
      schedule.specialize(condition, read_schedule_block(parser, symbols));
    } else {
      schedule.add(parser.take_words());
    }
  }
  return schedule;
}

}  // namespace texc::text
