#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace texc::runtime {

/// How many CPUs this process's control group may keep busy, rounded up: the tightest quota of the
/// group and those above it, in cgroup version 1 or 2. The files are read from under `root`.
std::optional<std::int64_t> cgroup_cpu_limit(const std::string& root = "");

}  // namespace texc::runtime
