#include "frontend/input_file.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "texc/error.h"

namespace texc {

InputFile::InputFile(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe"), std::fclose) {
  if (!file_) fail("cannot open the file: " + std::generic_category().message(errno));
}

std::size_t InputFile::read(void* data, std::size_t size) {
  const std::size_t count = std::fread(data, 1, size, file_.get());
  if (std::ferror(file_.get()) != 0) {
    fail("cannot read the file: " + std::generic_category().message(errno));
  }
  return count;
}

std::string InputFile::read_rest() {
  std::string text;
  std::array<char, 16384> block{};
  while (const std::size_t count = read(block.data(), block.size()))
    text.append(block.data(), count);
  return text;
}

std::optional<std::uint64_t> InputFile::remaining() const {
  struct stat status{};
  if (fstat(fileno(file_.get()), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size - ftello(file_.get());
}

void InputFile::fail(std::string message, std::string note) const {
  throw Error(std::move(message), std::move(note), {path_});
}

}  // namespace texc
