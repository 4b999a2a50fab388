#include "ptx/tokens.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

namespace texc::sim {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  std::size_t length = 0;
  while (length < text.size()) {
    if (in_word(text[length])) {
      ++length;
    } else if (text.substr(length, 2) == "::") {
      length += 2;
    } else {
      break;
    }
  }
  return std::max<std::size_t>(length, 1);
}

template <class T, class... Base>
T parse(std::string_view digits, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (error != std::errc{} || end != digits.end()) refuse_ptx("'{}' is not a number", digits);
  return value;
}

Number parse_number(std::string_view text) {
  if (text.size() > 2 && text[0] == '0') {
    const std::string_view digits = text.substr(2);
    switch (std::tolower(text[1])) {
      case 'f': return {Number::Float32, parse<std::uint64_t>(digits, 16)};
      case 'd': return {Number::Float64, parse<std::uint64_t>(digits, 16)};
      default: break;
    }
  }
  if (text.find('.') != std::string_view::npos)
    return {Number::Float64, std::bit_cast<std::uint64_t>(parse<double>(text))};
  if (text.ends_with('U')) text.remove_suffix(1);
  if (text.starts_with("0x") || text.starts_with("0X"))
    return {Number::Integer, parse<std::uint64_t>(text.substr(2), 16)};
  return {Number::Integer, parse<std::uint64_t>(text, text.starts_with('0') ? 8 : 10)};
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  int line = 1;
  while (!source.empty()) {
    std::size_t length = 1;
    if (source.starts_with("//")) {
      length = std::min(source.find('\n'), source.size());
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/", 2), source.size() - 2) + 2;
      line += static_cast<int>(std::count(source.begin(), source.begin() + length, '\n'));
    } else if (source[0] == '\n') {
      ++line;
    } else if (std::isspace(static_cast<unsigned char>(source[0])) == 0) {
      length = token_length(source);
      tokens.push_back({source.substr(0, length), line});
    }
    source.remove_prefix(length);
  }
  tokens.push_back({{}, line});
  return tokens;
}

std::uint64_t Number::as(Type type) const {
  if (type == kPredicate) return bits != 0 ? 1 : 0;
  if (type == kF32 && kind == Float64)
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  if (type == kF64 && kind == Float32)
    return std::bit_cast<std::uint64_t>(
        double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))});
  if (type.is_float() && kind == Integer) refuse_ptx("an integer stands where a float must");
  return bits;
}

bool Cursor::at_number() const { return !at_end() && (peek() == "-" || is_digit(peek()[0])); }

std::string_view Cursor::take() {
  if (at_end()) refuse_ptx("the text ends too soon");
  return (next_++)->text;
}

bool Cursor::accept(std::string_view text) {
  if (peek() != text) return false;
  ++next_;
  return true;
}

void Cursor::expect(std::string_view text) {
  if (!accept(text)) refuse_ptx("expected '{}', but found '{}'", text, peek());
}

Number Cursor::take_number() {
  const bool negative = accept("-");
  Number number = parse_number(take());
  if (negative && number.kind == Number::Integer) number.bits = -number.bits;
  if (negative && number.kind != Number::Integer)
    number.bits ^= std::uint64_t{1} << (number.kind == Number::Float32 ? 31 : 63);
  return number;
}

std::uint64_t Cursor::take_integer() {
  const Number number = take_number();
  if (number.kind != Number::Integer) refuse_ptx("expected an integer");
  return number.bits;
}

void Cursor::skip_line() {
  for (const int start = line(); !at_end() && line() == start;) ++next_;
}

void Cursor::skip_braces() {
  expect("{");
  for (int depth = 1; depth > 0;) {
    const std::string_view text = take();
    if (text == "{") ++depth;
    if (text == "}") --depth;
  }
}

std::optional<Type> type_named(std::string_view word) {
  if (word == "pred") return kPredicate;
  if (word == "bf16") return kBF16;
  if (word == "f16x2") return Type{Type::Float, 32, true};
  if (word == "bf16x2") return Type{Type::BFloat, 32, true};
  if (word.size() < 2) return {};
  // The letters are in the order of `Type::Kind`.
  const std::size_t kind = std::string_view("busf").find(word[0]);
  const std::string_view width = word.substr(1);
  const int bits = width == "8"    ? 8
                   : width == "16" ? 16
                   : width == "32" ? 32
                   : width == "64" ? 64
                                   : 0;
  if (kind == std::string_view::npos || bits == 0 || word == "f8") return {};
  return Type{static_cast<Type::Kind>(kind), static_cast<std::uint8_t>(bits)};
}

}  // namespace texc::sim
