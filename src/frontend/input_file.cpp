#include "frontend/input_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "texc/error.h"

namespace texc {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  std::FILE* const opened = std::fopen(path_.c_str(), "rbe");
  if (opened == nullptr) fail("cannot open the file: " + std::generic_category().message(errno));
  const std::shared_ptr<std::FILE> file(opened, std::fclose);
  struct stat status{};
  if (fstat(fileno(opened), &status) == 0 && S_ISREG(status.st_mode)) remaining_ = status.st_size;
  reader_ = [file, name = path_](void* data, std::size_t size) {
    const std::size_t count = std::fread(data, 1, size, file.get());
    if (std::ferror(file.get()) != 0)
      throw Error("cannot read the file: " + std::generic_category().message(errno), {}, {name});
    return count;
  };
}

std::size_t InputFile::read(void* data, std::size_t size) {
  const std::size_t count = reader_(data, size);
  if (remaining_) *remaining_ -= std::min<std::uint64_t>(count, *remaining_);
  return count;
}

std::string InputFile::read_rest() {
  std::string text;
  std::array<char, 16384> block{};
  while (const std::size_t count = read(block.data(), block.size()))
    text.append(block.data(), count);
  return text;
}

void InputFile::fail(std::string message, std::string note) const {
  throw Error(std::move(message), std::move(note), {path_});
}

}  // namespace texc
