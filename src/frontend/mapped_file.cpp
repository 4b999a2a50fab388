#include "frontend/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "frontend/input_file.h"
#include "texc/error.h"

namespace texc {

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // Where mapping fails, plain reading either works or says why not.
  if (!map()) bytes_ = unmapped_ = InputFile(path_).read_rest();
}

bool MappedFile::map() {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) return false;
  void* start = fstat(descriptor_, &status) == 0
                    ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor_, 0)
                    : MAP_FAILED;
  if (start == MAP_FAILED) {
    close(std::exchange(descriptor_, -1));
    return false;
  }
  bytes_ = {static_cast<const char*>(start), static_cast<std::size_t>(status.st_size)};
  return true;
}

MappedFile::~MappedFile() {
  if (descriptor_ < 0) return;
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  close(descriptor_);
}

void MappedFile::copy(std::string_view part, void* to) const {
  auto* next = static_cast<char*>(to);
  if (descriptor_ < 0) {
    std::ranges::copy(part, next);
    return;
  }
  // The system maps whole blocks around each byte that was looked at.
  madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
  while (!part.empty()) {
    const ssize_t count = pread(descriptor_, next, part.size(), part.data() - bytes_.data());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      throw Error("cannot read the file: " +
                      (count == 0 ? "it has shrunk" : std::generic_category().message(errno)),
                  {}, {path_});
    }
    part.remove_prefix(count);
    next += count;
  }
}

}  // namespace texc
