#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace texc {

/// The contents of a file, of which only the parts that are looked at take memory. A pipe is read
/// whole.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }
  /// Copies `part` of `bytes()` without bringing it into this process's memory as well.
  void copy(std::string_view part, void* to) const;

 private:
  bool map();

  std::string path_;
  int descriptor_ = -1;  ///< Open only while the file is mapped.
  std::string unmapped_;
  std::string_view bytes_;
};

}  // namespace texc
