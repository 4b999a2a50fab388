#include "ops/attributes.h"

#include <algorithm>

#include "base/diagnostics.h"

namespace texc::ops {

std::int64_t positive_integer(const Call& call, std::string_view attribute) {
  const std::int64_t value = call.integer(attribute);
  if (value < 1) fail("{} must be at least 1, but is {}", attribute, value);
  return value;
}

std::size_t choice_of(std::string_view attribute, const std::string& given,
                      const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  std::vector<std::string> quoted;
  quoted.reserve(choices.size());
  for (const std::string& choice : choices) quoted.push_back(fmt::format("\"{}\"", choice));
  fail("{} must be {}, but is \"{}\"", attribute, listed(quoted, "or"), given);
}

}  // namespace texc::ops
