#include "base/quoting.h"

#include <algorithm>

#include "base/printable.h"
#include "base/unique_names.h"

namespace texc {

bool is_operator_word(std::string_view word) {
  return word == "and" || word == "or" || word == "not";
}

bool is_constant_word(std::string_view word) {
  return word == "true" || word == "false" || word == "inf" || word == "nan";
}

std::string in_quotes(std::string_view text) {
  std::string shown = printable(text);
  if (shown.find('"') != std::string::npos && shown.find('\'') == std::string::npos) {
    return "'" + shown + "'";
  }
  std::ranges::replace(shown, '"', '\'');
  return '"' + shown + '"';
}

std::string_view without_quotes(std::string_view token) {
  const bool is_string = token.starts_with('"') || token.starts_with('\'');
  return is_string ? token.substr(1, token.size() - 2) : token;
}

std::string name_of_size(std::string_view name) {
  const bool is_plain = is_identifier(name) && !is_operator_word(name) && !is_constant_word(name);
  return is_plain ? std::string(name) : in_quotes(name);
}

}  // namespace texc
