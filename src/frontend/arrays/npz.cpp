// NumPy's archive: a zip file with a `.npy` file for each array.

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/diagnostics.h"
#include "frontend/arrays/formats.h"
#include "frontend/arrays/npy_header.h"

namespace texc {
namespace {

constexpr std::string_view member_ending = ".npy";
constexpr std::size_t longest_name = 0xFFFF;
/// minizip counts the bytes of one call in an `int`.
constexpr std::size_t most_at_once = std::size_t{1} << 30;
/// The flag of a member whose name is in UTF-8.
constexpr unsigned name_is_utf8 = 1U << 11;

[[noreturn]] void fail_damaged() {
  throw Error("this is not a .npz file, or it is damaged", "write it with numpy.savez");
}

class ZipReader {
 public:
  explicit ZipReader(const std::string& path) : zip_(unzOpen64(path.c_str()), unzClose) {
    if (zip_ != nullptr) return;
    const InputFile shows_why_it_cannot_be_opened(path);
    fail_damaged();
  }

  /// Moves to the first member, or the next. False at the end.
  bool next() {
    const int status = std::exchange(has_started_, true) ? unzGoToNextFile(zip_.get())
                                                         : unzGoToFirstFile(zip_.get());
    if (status == UNZ_END_OF_LIST_OF_FILE) return false;
    name_.resize(longest_name);
    if (status != UNZ_OK || unzGetCurrentFileInfo64(zip_.get(), &member_, name_.data(),
                                                    name_.size(), nullptr, 0, nullptr, 0) != UNZ_OK)
      fail_damaged();
    name_.resize(member_.size_filename);
    if (name_.ends_with(member_ending)) name_.resize(name_.size() - member_ending.size());
    return true;
  }

  const std::string& name() const { return name_; }

  Array read_member(const std::string& path) {
    if (unzOpenCurrentFile(zip_.get()) != UNZ_OK) fail_damaged();
    InputFile file(path, std::bind_front(&ZipReader::read, this), member_.uncompressed_size);
    Array array = read_npy(file);
    if (unzCloseCurrentFile(zip_.get()) != UNZ_OK)
      fail("the array {} is damaged: its checksum differs", name_);
    return array;
  }

 private:
  std::size_t read(void* data, std::size_t size) {
    std::size_t done = 0;
    for (int count = 1; done < size && count > 0; done += count) {
      count = unzReadCurrentFile(zip_.get(), static_cast<char*>(data) + done,
                                 static_cast<unsigned>(std::min(size - done, most_at_once)));
      if (count < 0) fail_damaged();
    }
    return done;
  }

  std::unique_ptr<void, int (*)(unzFile)> zip_;
  bool has_started_ = false;
  unz_file_info64 member_{};
  std::string name_;
};

std::vector<std::string> names(const std::string& path) {
  std::vector<std::string> all;
  for (ZipReader zip(path); zip.next();) all.push_back(zip.name());
  return all;
}

Array read(const std::string& path, const std::string& name) {
  for (ZipReader zip(path); zip.next();) {
    if (zip.name() == name) return zip.read_member(path);
  }
  fail_damaged();
}

/// A file in memory, for minizip to write.
struct Sink {
  std::string bytes;
  std::size_t position = 0;

  zlib_filefunc64_def functions() {
    const auto succeed = [](void*, void*) { return 0; };
    return {.zopen64_file = [](void* self, const void*, int) { return self; },
            .zwrite_file =
                [](void*, void* self, const void* data, uLong size) {
                  Sink& sink = *static_cast<Sink*>(self);
                  sink.bytes.replace(std::exchange(sink.position, sink.position + size), size,
                                     static_cast<const char*>(data), size);
                  return size;
                },
            .ztell64_file = [](void*, void* self) -> ZPOS64_T {
              return static_cast<Sink*>(self)->position;
            },
            .zseek64_file =
                [](void*, void* self, ZPOS64_T offset, int origin) {
                  Sink& sink = *static_cast<Sink*>(self);
                  sink.position = offset + (origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                                            : origin == ZLIB_FILEFUNC_SEEK_CUR ? sink.position
                                                                               : sink.bytes.size());
                  return 0L;
                },
            .zclose_file = succeed,
            .zerror_file = succeed,
            .opaque = this};
  }
};

std::string encode(const std::vector<SavedArray>& arrays) {
  Sink sink;
  zlib_filefunc64_def functions = sink.functions();
  const auto check = [](int status) {
    if (status != ZIP_OK) fail("cannot make the archive: minizip reports the error {}", status);
  };
  const auto close = [](zipFile zip) { return zipClose(zip, nullptr); };
  std::unique_ptr<void, decltype(close)> zip(
      zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions));
  for (const SavedArray& array : arrays) {
    const std::string name = array.name + std::string(member_ending);
    if (name.size() > longest_name || name.find('\0') != std::string::npos)
      fail("a .npz file cannot hold the name \"{}\"", array.name);
    const zip_fileinfo undated{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    check(zipOpenNewFileInZip4_64(zip.get(), name.c_str(), &undated, nullptr, 0, nullptr, 0,
                                  nullptr, /*method=*/0, /*level=*/0,
                                  /*raw=*/0, 0, 0, 0, nullptr, 0, 0, name_is_utf8, /*zip64=*/1));
    std::string header = npy_header_for(array.data);
    for (std::span<char> rest : {std::span<char>(header), bytes_of(array.data)}) {
      for (std::size_t count = 0; !rest.empty(); rest = rest.subspan(count)) {
        count = std::min(rest.size(), most_at_once);
        check(zipWriteInFileInZip(zip.get(), rest.data(), static_cast<unsigned>(count)));
      }
    }
    check(zipCloseFileInZip(zip.get()));
  }
  check(close(zip.release()));
  return std::move(sink.bytes);
}

}  // namespace

const ArchiveFormat npz_format{names, read, encode};

}  // namespace texc
