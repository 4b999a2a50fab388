#include "support/files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace texc::test {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void write_file(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

std::string source_path(std::string_view relative) {
  const char* moved = std::getenv("TEXC_SOURCE_DIR");
  return fs::path(moved != nullptr ? moved : TEXC_SOURCE_DIR) / relative;
}

std::vector<std::string> programs_in(std::string_view folder) {
  const fs::path root = source_path(folder);
  std::vector<std::string> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    const fs::path& path = entry.path();
    if (path.extension() == ".te") found.push_back(path.lexically_relative(root));
  }
  std::ranges::sort(found);
  return found;
}

std::string name_of_file(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = fs::path(info.param).replace_extension();
  std::ranges::replace(name, '/', '_');
  return name;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "texc-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::string> TemporaryFolder::names() const {
  std::vector<std::string> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    found.push_back(entry.path().filename());
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace texc::test
