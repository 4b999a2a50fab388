#pragma once

// Classes of characters. Unlike those of <cctype>, they do not depend on the host's locale.

namespace texc {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether an identifier may start with `c`.
constexpr bool starts_identifier(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
constexpr bool continues_identifier(char c) { return starts_identifier(c) || is_digit(c); }

/// Whether `byte` is a later byte of a UTF-8 character.
constexpr bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

}  // namespace texc
