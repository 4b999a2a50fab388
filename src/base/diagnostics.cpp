#include "base/diagnostics.h"

#include <algorithm>
#include <cctype>

namespace texc {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = table[i][j];
      if (i == 0 || j == 0) {
        best = i + j;
        continue;
      }
      best = std::min(
          {table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        best = std::min(best, table[i - 2][j - 2] + 1);
      }
    }
  }
  return table[a.size()][b.size()];
}

}  // namespace

void bug(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  throw InternalError(
      fmt::format("{} ({}:{})", what, path.substr(path.find_last_of('/') + 1), where.line()));
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += separator;
    text += words[i];
  }
  return text;
}

std::string listed(const std::vector<std::string>& words, std::string_view conjunction) {
  if (words.size() < 2) return join(words, "");
  return fmt::format("{} {} {}", join({words.begin(), words.end() - 1}, ", "), conjunction,
                     words.back());
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  const std::string* nearest = nullptr;
  std::size_t limit = (name.size() + 1) / 3 + 1;  // About one slip in three letters.
  for (const std::string& candidate : candidates) {
    if (candidate.size() >= name.size() + limit || name.size() >= candidate.size() + limit)
      continue;
    if (const std::size_t distance = edit_distance(name, candidate); distance < limit) {
      limit = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("did you mean {}?", *nearest) : "";
}

}  // namespace texc
