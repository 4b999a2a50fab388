#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "frontend/text/lexer.h"
#include "frontend/text/syntax.h"

namespace texc::text {

/// Parses the phrases that statements are made of. Each `what` names the thing that is expected.
class Parser : public Lexer {
 public:
  using Lexer::Lexer;

  /// Counts a level of recursion while it lives, so that no input can overflow the stack.
  class Level {
   public:
    explicit Level(Parser& parser);
    ~Level() { --parser_.nesting_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    Parser& parser_;
  };

  Syntax expression();
  /// `lo..hi`, as the axis called `name`.
  Syntax range(std::string_view name);

  std::string_view name(std::string_view what);
  /// The text of a string, without its quotes.
  std::string_view string(std::string_view what);
  /// `a` or `(a, b, ...)`.
  std::vector<std::string_view> names(std::string_view what);
  /// Calls `item` for each element of a list in brackets. `opener` is "(" or "[".
  void list(std::string_view opener, std::string_view what, const std::function<void()>& item);
  /// `[expression, ...]`.
  std::vector<Syntax> indices(std::string_view what);

  std::string_view expect(std::string_view text, std::string_view what);
  void expect_end_of_line();
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  Syntax operators(int least_precedence);
  Syntax operand(int least_precedence);
  Syntax primary();
  Syntax bracketed();
  Syntax element();
  Syntax argument();
  Syntax node(Syntax::Kind kind, std::string_view text, std::vector<Syntax> children) const;
  Syntax node(Syntax::Kind kind, std::string_view text, Syntax child) const;
  void check_depth(const Syntax& syntax, std::string_view at) const;

  int nesting_ = 0;
};

}  // namespace texc::text
