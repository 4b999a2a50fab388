#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace texc {

/// A file or a pipe that is read from start to end. Errors name the path and the system's reason.
class InputFile {
 public:
  using Reader = std::function<std::size_t(void* data, std::size_t size)>;

  explicit InputFile(std::string path);
  /// A part of the file at `path`, of so many bytes. `reader` does what `read` does.
  InputFile(std::string path, Reader reader, std::uint64_t size)
      : path_(std::move(path)), reader_(std::move(reader)), remaining_(size) {}

  /// Reads until `size` bytes have come or the file ends; returns how many came.
  std::size_t read(void* data, std::size_t size);
  std::string read_rest();
  /// How many bytes are left; unknown for a pipe.
  std::optional<std::uint64_t> remaining() const { return remaining_; }

  /// Throws an `Error` about this file.
  [[noreturn]] void fail(std::string message, std::string note = {}) const;

 private:
  std::string path_;
  Reader reader_;
  std::optional<std::uint64_t> remaining_;
};

}  // namespace texc
