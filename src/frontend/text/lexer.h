#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "frontend/text/source.h"

namespace texc::text {

struct Token {
  /// Keywords are names: a word is special only where the grammar asks for it.
  enum class Kind : std::uint8_t { Name, Number, String, Symbol, Newline, End };
  Kind kind = Kind::End;
  std::string_view text;  ///< A view into the source. A string keeps its quotes.
};

/// The token as an error message mentions it.
std::string describe(const Token& token);

/// Cuts a source into tokens, one ahead of the parser. Comments are skipped, and so are newlines
/// while a round or a square bracket is open.
class Lexer {
 public:
  explicit Lexer(const Source& source);

  const Source& source() const { return source_; }
  const Token& peek() const { return next_; }
  Token take();
  /// Takes the next token if it is this symbol or word.
  bool accept(std::string_view text);
  /// Takes all text from the next token up to a comment, a closing brace or the end of the line.
  std::string_view take_words();

 private:
  Token scan();
  void skip_blanks();
  Token cut(Token::Kind kind, std::size_t length);
  std::size_t number_length() const;
  std::size_t string_length() const;
  [[noreturn]] void refuse_character() const;

  const Source& source_;
  std::string_view rest_;
  int open_brackets_ = 0;
  Token next_;
};

}  // namespace texc::text
