#include "base/unique_names.h"

#include <algorithm>

namespace texc {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_word_character);
}

std::string UniqueNames::claim(std::string_view wanted) {
  std::string stem(wanted);
  std::ranges::replace_if(stem, [](char c) { return !is_word_character(c); }, '_');
  if (!is_identifier(stem)) stem.insert(0, "t");

  std::string name = stem;
  while (taken(name)) name = stem + "_" + std::to_string(++last_suffix_[stem]);
  last_suffix_[name] = 1;
  return name;
}

}  // namespace texc
