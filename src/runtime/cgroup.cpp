// This reads with stdio, as a stream would add 700 KB to each kernel that is built ahead of time.

#include "runtime/cgroup.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace texc::runtime {
namespace {

/// Empty if it cannot be read.
std::string text_of(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  std::array<char, 8192> text;
  const std::size_t size = std::fread(text.data(), 1, text.size(), file);
  std::fclose(file);
  return {text.data(), size};
}

/// Removes from `text` all up to `separator`, and returns it.
std::string take_until(std::string& text, char separator) {
  const std::string head = text.substr(0, text.find(separator));
  text.erase(0, head.size() + 1);
  return head;
}

/// A group without a quota holds "max" in version 2, and -1 in version 1.
std::optional<std::int64_t> limit_in(const std::string& folder, bool is_version_2) {
  const std::string both =
      is_version_2 ? text_of(folder + "/cpu.max")
                   : text_of(folder + "/cpu.cfs_quota_us") + text_of(folder + "/cpu.cfs_period_us");
  char* rest = nullptr;
  const std::int64_t quota = std::strtoll(both.c_str(), &rest, 10);
  const std::int64_t period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota - 1) / period + 1;
}

}  // namespace

std::optional<std::int64_t> cgroup_cpu_limit(const std::string& root) {
  std::optional<std::int64_t> tightest;
  for (std::string groups = text_of(root + "/proc/self/cgroup"); !groups.empty();) {
    // Each line is "number:controllers:/path". Version 2 lists no controllers.
    std::string path = take_until(groups, '\n');
    take_until(path, ':');
    const std::string controllers = take_until(path, ':');
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;

    const std::string mount = root + "/sys/fs/cgroup" + (is_version_2 ? "" : "/cpu");
    if (path == "/") path.clear();
    // This ends at the top, where a container may see its own group whatever the path says.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      if (const std::optional<std::int64_t> limit = limit_in(mount + path, is_version_2)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
    }
  }
  return tightest;
}

}  // namespace texc::runtime
