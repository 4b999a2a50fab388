#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace texc::test {

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

/// A path in the source tree. The variable TEXC_SOURCE_DIR says where that is, if it has moved.
std::string source_path(std::string_view relative);

/// The `.te` files in a folder of the source tree and below it, sorted, relative to that folder.
std::vector<std::string> programs_in(std::string_view folder);
/// Names a test that takes one of them.
std::string name_of_file(const ::testing::TestParamInfo<std::string>& info);

/// An empty folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }
  /// The names of what it holds, sorted.
  std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace texc::test
