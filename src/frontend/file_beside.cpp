#include "frontend/file_beside.h"

#include <algorithm>

#include "base/diagnostics.h"

namespace texc {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

fs::path file_beside(const fs::path& owner, const std::string& location, const std::string& subject,
                     const char* kind) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || lies_in(relative, "..")) {
    fail("{} lies outside the {}'s folder", subject, kind);
  }
  std::error_code problem;
  const fs::path folder = fs::canonical(fs::absolute(owner, problem).parent_path(), problem);
  fs::path path = fs::canonical(folder / relative, problem);
  if (problem) fail("{} is missing: {}", subject, problem.message());
  // Caches of models make both files links into one other folder.
  const fs::path real_folder = fs::canonical(owner, problem).parent_path();
  if (!lies_in(path, folder) && (problem || !lies_in(path, real_folder))) {
    fail("{} is a link that leads outside the {}'s folder", subject, kind);
  }
  if (!fs::is_regular_file(path, problem)) fail("{} is not a file", subject);
  return path;
}

}  // namespace texc
