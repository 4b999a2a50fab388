#include "frontend/text/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/characters.h"

namespace texc::text {
namespace {

constexpr auto long_symbols =
    std::to_array<std::string_view>({"..", "**", "//", "<<", ">>", "<=", ">=", "==", "!="});
constexpr std::string_view short_symbols = "()[]{},:=+-*/%<>&|^~";

/// What people bring from other languages.
struct Habit {
  std::string_view text;
  std::string_view advice;
};

constexpr auto habits = std::to_array<Habit>({
    {"&&", "write and"},
    {"||", "write or"},
    {"!", "write not"},
    {"?", "write select(condition, a, b)"},
    {";", "put one statement on a line, with nothing after it"},
    {"\\", "a line continues while a bracket is open"},
});

/// The code point of one UTF-8 character, or 0 if the bytes are not one.
unsigned code_point(std::string_view bytes) {
  const auto first = static_cast<unsigned char>(bytes.front());
  if (first < 0x80U) return first;
  if (bytes.size() < 2 || std::cmp_not_equal(std::countl_one(first), bytes.size())) return 0;
  unsigned code = first & (0x7FU >> bytes.size());
  for (const char c : bytes.substr(1)) code = code << 6U | (static_cast<unsigned char>(c) & 0x3FU);
  return code;
}

}  // namespace

std::string describe(const Token& token) {
  if (token.kind == Token::Kind::Newline) return "the end of the line";
  if (token.kind == Token::Kind::End) return "the end of the file";
  return token.kind == Token::Kind::String ? std::string(token.text)
                                           : fmt::format("'{}'", token.text);
}

Lexer::Lexer(const Source& source) : source_(source), rest_(source.text()), next_(scan()) {}

Token Lexer::take() { return std::exchange(next_, scan()); }

bool Lexer::accept(std::string_view text) {
  if (next_.text != text) return false;
  take();
  return true;
}

std::string_view Lexer::take_words() {
  rest_ = source_.text().substr(next_.text.data() - source_.text().data());
  const Token words = cut(Token::Kind::String, std::min(rest_.find_first_of("#}\n"), rest_.size()));
  next_ = scan();
  return words.text;
}

void Lexer::skip_blanks() {
  const std::string_view blanks = open_brackets_ > 0 ? " \t\f\n" : " \t\f";
  while (true) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
    if (!rest_.starts_with('#')) return;
    rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
  }
}

Token Lexer::cut(Token::Kind kind, std::size_t length) {
  const Token token{kind, rest_.substr(0, length)};
  rest_.remove_prefix(length);
  return token;
}

Token Lexer::scan() {
  using enum Token::Kind;
  skip_blanks();
  if (rest_.empty()) return cut(End, 0);
  const char c = rest_.front();
  if (c == '\n') return cut(Newline, 1);
  if (starts_identifier(c)) {
    return cut(Name, std::ranges::find_if_not(rest_, continues_identifier) - rest_.begin());
  }
  if (is_digit(c) || (c == '.' && rest_.size() > 1 && is_digit(rest_[1]))) {
    return cut(Number, number_length());
  }
  if (c == '"' || c == '\'') return cut(String, string_length());

  for (const std::string_view symbol : long_symbols) {
    if (rest_.starts_with(symbol)) return cut(Symbol, symbol.size());
  }
  for (const Habit& habit : habits) {
    if (!rest_.starts_with(habit.text)) continue;
    source_.fail(rest_, fmt::format("the language has no '{}'", habit.text),
                 std::string(habit.advice));
  }
  if (short_symbols.find(c) == std::string_view::npos) refuse_character();
  if (c == '(' || c == '[') ++open_brackets_;
  if ((c == ')' || c == ']') && open_brackets_ > 0) --open_brackets_;
  return cut(Symbol, 1);
}

/// Takes in trailing letters too, so that "2x" is one bad number rather than two good tokens.
std::size_t Lexer::number_length() const {
  const bool hexadecimal = rest_.starts_with("0x") || rest_.starts_with("0X");
  std::size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const char c = rest_[length];
    const bool in_exponent = !hexadecimal && (rest_[length - 1] == 'e' || rest_[length - 1] == 'E');
    const bool is_point = c == '.' && !rest_.substr(length).starts_with("..");
    if (!continues_identifier(c) && !is_point && !(in_exponent && (c == '+' || c == '-'))) break;
  }
  return length;
}

std::size_t Lexer::string_length() const {
  const std::size_t end = rest_.find_first_of(std::string{rest_.front(), '\n'}, 1);
  if (end == std::string_view::npos || rest_[end] == '\n') {
    source_.fail(rest_, "this string is never closed");
  }
  return end + 1;
}

void Lexer::refuse_character() const {
  const auto* end = std::find_if_not(rest_.begin() + 1, rest_.end(), continues_character);
  const std::string_view bytes = rest_.substr(0, end - rest_.begin());
  const unsigned code = code_point(bytes);
  if (code >= ' ' && code <= '~') source_.fail(rest_, fmt::format("unexpected '{}'", bytes[0]));
  source_.fail(rest_,
               code == 0 ? fmt::format("unexpected byte 0x{:02X}", std::uint8_t(bytes.front()))
                         : fmt::format("unexpected character U+{:04X}", code),
               "outside comments, a program uses only printable ASCII");
}

}  // namespace texc::text
