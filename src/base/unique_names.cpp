#include "base/unique_names.h"

#include <algorithm>

#include "base/characters.h"

namespace texc {

bool is_identifier(std::string_view name) {
  return !name.empty() && starts_identifier(name.front()) &&
         std::ranges::all_of(name, continues_identifier);
}

std::string UniqueNames::claim(std::string_view wanted) {
  std::string stem(wanted);
  std::ranges::replace_if(stem, [](char c) { return !continues_identifier(c); }, '_');
  if (!is_identifier(stem)) stem.insert(0, "t");

  std::string name = stem;
  while (taken(name)) name = stem + "_" + std::to_string(++last_suffix_[stem]);
  last_suffix_[name] = 1;
  return name;
}

}  // namespace texc
