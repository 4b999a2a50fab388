#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/diagnostics.h"

namespace texc {

/// `listed(names, "and")`, cut to `most` items, as in "a, b and 7 more".
inline std::string listed_briefly(std::vector<std::string> names, std::size_t most) {
  if (const std::size_t count = names.size(); count > most) {
    names.resize(most);
    names.back() = fmt::format("{} more", count - most + 1);
  }
  return listed(names, "and");
}

/// Throws unless `name` is among a program's names of this kind, such as "input".
inline void expect_known(const std::string& name, const std::vector<std::string>& known,
                         std::string_view kind) {
  if (std::ranges::find(known, name) != known.end()) return;
  std::string note = suggestion(name, known);
  if (note.empty()) note = "it has " + (known.empty() ? "none" : listed(known, "and"));
  throw Error(fmt::format("the program has no {} called {}", kind, name), note);
}

}  // namespace texc
