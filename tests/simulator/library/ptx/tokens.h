#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fault.h"
#include "machine/kernel.h"

namespace texc::sim {

/// A word, with any dots in it, a number, a string or one mark of punctuation.
struct Token {
  std::string_view text;
  int line = 0;
};

/// The last token is empty.
std::vector<Token> tokenize(std::string_view source);

struct Number {
  enum Kind : std::uint8_t { Integer, Float32, Float64 };
  Kind kind = Integer;
  std::uint64_t bits = 0;

  /// Its bits as a value of `type`.
  std::uint64_t as(Type type) const;
};

/// Reads tokens in order. It is a pointer, so a copy remembers a place.
class Cursor {
 public:
  explicit Cursor(const Token* next = nullptr) : next_(next) {}

  std::string_view peek() const { return next_->text; }
  int line() const { return next_->line; }
  bool at_end() const { return peek().empty(); }
  bool at_number() const;

  std::string_view take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Number take_number();
  std::uint64_t take_integer();
  void skip_line();
  /// Skips from an opening brace to just past its match.
  void skip_braces();

 private:
  const Token* next_;
};

/// The type that a word such as "u32" names.
std::optional<Type> type_named(std::string_view word);

template <class... Args>
[[noreturn]] void refuse_ptx(fmt::format_string<const Args&...> format, const Args&... args) {
  fail(Result::InvalidPtx, format, args...);
}

}  // namespace texc::sim
