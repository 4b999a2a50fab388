#pragma once

#include <string>
#include <vector>

namespace texc {

/// `message` with its first `{}`s replaced by `values`. Unlike a format, it may hold any text.
inline std::string fill_in(std::string message, const std::vector<std::string>& values) {
  std::size_t at = 0;
  for (const std::string& value : values) {
    at = message.find("{}", at);
    if (at == std::string::npos) break;
    message.replace(at, 2, value);
    at += value.size();
  }
  return message;
}

}  // namespace texc
