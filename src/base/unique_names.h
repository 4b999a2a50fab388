#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace texc {

/// Hands out identifiers that differ from each other: x, x_2, x_3.
class UniqueNames {
 public:
  /// `wanted`, with anything that an identifier cannot hold replaced, and a suffix if it is taken.
  std::string claim(std::string_view wanted);
  bool taken(const std::string& name) const { return last_suffix_.contains(name); }

 private:
  std::unordered_map<std::string, int> last_suffix_;
};

bool is_identifier(std::string_view name);

}  // namespace texc
