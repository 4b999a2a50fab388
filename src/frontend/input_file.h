#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

namespace texc {

/// A file or a pipe that is read from start to end. Errors name the path and the system's reason.
class InputFile {
 public:
  explicit InputFile(std::string path);

  /// Reads until `size` bytes have come or the file ends; returns how many came.
  std::size_t read(void* data, std::size_t size);
  std::string read_rest();
  /// How many bytes are left; unknown for a pipe.
  std::optional<std::uint64_t> remaining() const;

  /// Throws an `Error` about this file.
  [[noreturn]] void fail(std::string message, std::string note = {}) const;

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace texc
