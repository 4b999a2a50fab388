#include "frontend/text/parser.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quoting.h"
#include "frontend/text/builtins.h"
#include "ir/limits.h"

namespace texc::text {
namespace {

using enum Syntax::Kind;

/// The parser and the evaluator recurse once for each level.
constexpr int max_nesting = 256;

}  // namespace

Parser::Level::Level(Parser& parser) : parser_(parser) {
  if (parser.nesting_ == max_nesting) {
    parser.source().fail(parser.peek().text,
                         fmt::format("this nests more than {} levels deep", max_nesting));
  }
  ++parser.nesting_;
}

void Parser::refuse(std::string_view what) const {
  source().fail(peek().text, fmt::format("expected {}, but found {}", what, describe(peek())));
}

std::string_view Parser::expect(std::string_view text, std::string_view what) {
  if (peek().text != text) refuse(fmt::format("'{}' {}", text, what));
  return take().text;
}

void Parser::expect_end_of_line() {
  if (peek().kind != Token::Kind::Newline && peek().kind != Token::Kind::End) {
    refuse("the end of the line");
  }
}

std::string_view Parser::name(std::string_view what) {
  if (peek().kind != Token::Kind::Name || is_operator_word(peek().text)) refuse(what);
  return take().text;
}

std::string_view Parser::string(std::string_view what) {
  if (peek().kind != Token::Kind::String) refuse(what);
  return without_quotes(take().text);
}

std::vector<std::string_view> Parser::names(std::string_view what) {
  if (peek().text != "(") return {name(what)};
  const std::string_view opener = peek().text;
  std::vector<std::string_view> found;
  list("(", "", [&] { found.push_back(name(what)); });
  if (found.empty()) source().fail(opener, fmt::format("expected {} in these brackets", what));
  return found;
}

void Parser::list(std::string_view opener, std::string_view what,
                  const std::function<void()>& item) {
  opener = expect(opener, what);
  const std::string_view closer = opener == "(" ? ")" : "]";
  while (peek().text != closer && peek().kind != Token::Kind::End) {
    item();
    if (!accept(",")) break;
  }
  if (accept(closer)) return;

  // A word at the margin is the next statement, so the mistake lies in this one.
  if (peek().kind == Token::Kind::End ||
      (peek().kind == Token::Kind::Name && source().locate(peek().text).column == 1)) {
    source().fail(opener, fmt::format("this '{}' is never closed", opener));
  }
  refuse(fmt::format("',' or '{}'", closer));
}

std::vector<Syntax> Parser::indices(std::string_view what) {
  std::vector<Syntax> found;
  list("[", what, [&] { found.push_back(expression()); });
  return found;
}

void Parser::check_depth(const Syntax& syntax, std::string_view at) const {
  if (syntax.depth <= ir::max_expression_depth) return;
  source().fail(
      at, fmt::format("this expression is more than {} operations deep", ir::max_expression_depth),
      "split it into stages, or write a long sum as a reduction");
}

Syntax Parser::node(Syntax::Kind kind, std::string_view text, std::vector<Syntax> children) const {
  Syntax syntax{kind, text, std::move(children)};
  for (const Syntax& child : syntax.children) {
    syntax.depth = std::max(syntax.depth, child.depth + 1);
  }
  check_depth(syntax, text);
  return syntax;
}

Syntax Parser::node(Syntax::Kind kind, std::string_view text, Syntax child) const {
  std::vector<Syntax> children;
  children.push_back(std::move(child));
  return node(kind, text, std::move(children));
}

Syntax Parser::expression() { return operators(Precedence::Or); }

Syntax Parser::range(std::string_view name) {
  std::vector<Syntax> bounds;
  bounds.push_back(expression());
  expect("..", "between the bounds, as in 0..n");
  bounds.push_back(expression());
  return node(Axis, name, std::move(bounds));
}

Syntax Parser::operators(int least_precedence) {
  const Level level(*this);
  Syntax first = operand(least_precedence);
  const auto next_operator = [&] {
    const BinaryOperator* found = find_binary_operator(peek().text);
    return found != nullptr && found->precedence() >= least_precedence ? found : nullptr;
  };
  if (next_operator() == nullptr) return first;

  Syntax chain{Chain, peek().text, {}, first.depth};
  chain.children.push_back(std::move(first));
  while (const BinaryOperator* found = next_operator()) {
    const std::string_view symbol = take().text;
    // As in Python, ** groups to the right, and its exponent may have a sign.
    const bool power = found->precedence() == Precedence::Power;
    Syntax link = node(Link, symbol, operators(power ? Precedence::Sign : found->precedence() + 1));
    chain.depth = std::max(chain.depth + 1, link.depth);
    check_depth(chain, symbol);
    chain.children.push_back(std::move(link));
  }
  return chain;
}

Syntax Parser::operand(int least_precedence) {
  const std::string_view text = peek().text;
  if (text == "not" && least_precedence <= Precedence::Not) {
    take();
    return node(Unary, text, operators(Precedence::Not));
  }
  if (text == "-" || text == "+" || text == "~") {
    take();
    return node(Unary, text, operators(Precedence::Sign));
  }

  Syntax value = primary();
  if (peek().text != "[" || (value.kind != Call && value.kind != Tuple)) return value;
  const std::string_view opener = peek().text;
  std::vector<Syntax> parts = indices("");
  if (parts.size() != 1) source().fail(opener, "a tuple takes one index");
  parts.insert(parts.begin(), std::move(value));
  return node(Pick, opener, std::move(parts));
}

Syntax Parser::primary() {
  if (peek().kind == Token::Kind::Number) return {Number, take().text};
  if (peek().kind == Token::Kind::String) return {String, take().text};
  if (peek().text == "(" || peek().text == "[") return bracketed();

  const std::string_view word = name("an expression");
  if (peek().text == "[") {
    Syntax read = node(Read, word, indices(""));
    if (peek().text == "[") {
      source().fail(peek().text, "all indices go in one pair of brackets",
                    fmt::format("write {}[i, j]", word));
    }
    return read;
  }
  if (peek().text != "(") return {Name, word};
  std::vector<Syntax> arguments;
  list("(", "", [&] { arguments.push_back(argument()); });
  return node(Call, word, std::move(arguments));
}

Syntax Parser::bracketed() {
  const std::string_view opener = peek().text;
  std::vector<Syntax> items;
  bool has_comma = false;
  list(opener, "", [&] {
    items.push_back(element());
    has_comma = has_comma || peek().text == ",";
  });
  if (opener == "(" && items.size() == 1 && !has_comma) return std::move(items.front());
  return node(Tuple, opener, std::move(items));
}

/// An expression, or an axis that is declared in place.
Syntax Parser::element() {
  Syntax value = expression();
  if (value.kind == Name && accept(":")) return range(value.text);
  return value;
}

Syntax Parser::argument() {
  Syntax value = expression();
  if (value.kind != Name || !accept("=")) return value;
  if (value.text != "let") return node(Keyword, value.text, element());
  const std::string_view opener = peek().text;
  const Level level(*this);
  std::vector<Syntax> definitions;
  list("(", "and definitions, as in let=(t = a + b)", [&] { definitions.push_back(argument()); });
  return node(Keyword, value.text, node(Tuple, opener, std::move(definitions)));
}

}  // namespace texc::text
