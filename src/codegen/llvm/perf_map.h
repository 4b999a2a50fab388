#pragma once

// Linux's `perf` names code that has no file by a list of addresses in /tmp/perf-PID.map.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace texc::codegen {

/// What people should see in place of a function's symbol.
struct Label {
  std::string symbol;
  std::string text;
};

/// Whether the user has asked for that list, by TEXC_PERF_MAP=1.
bool wants_perf_map();

/// Lists each labelled function of `objects`, with the tasks of its parallel loops.
void add_to_perf_map(const std::vector<std::string>& objects, const std::vector<Label>& labels,
                     const std::function<std::uint64_t(const std::string& symbol)>& address_of);

}  // namespace texc::codegen
