// NumPy's archive: a zip file with a `.npy` file for each array.

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <map>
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

class Npz final : public detail::Archive {
 public:
  explicit Npz(const std::string& path) : path_(path), zip_(unzOpen64(path.c_str()), unzClose) {
    if (zip_ == nullptr) {
      const InputFile shows_why_it_cannot_be_opened(path);
      fail_damaged();
    }
    std::string buffer(longest_name, '\0');
    for (int status = unzGoToFirstFile(zip_.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(zip_.get())) {
      unz_file_info64 info{};
      if (status != UNZ_OK ||
          unzGetCurrentFileInfo64(zip_.get(), &info, buffer.data(), buffer.size(), nullptr, 0,
                                  nullptr, 0) != UNZ_OK)
        fail_damaged();
      std::string name = buffer.substr(0, info.size_filename);
      if (name.ends_with(member_ending)) name.resize(name.size() - member_ending.size());
      names_.push_back(name);
      members_.try_emplace(name, Member{unzGetOffset64(zip_.get()), info.uncompressed_size});
    }
  }

  std::vector<std::string> names() const override { return names_; }

  std::optional<Array> read(const std::string& name) override {
    const auto member = members_.find(name);
    if (member == members_.end()) return std::nullopt;
    if (unzSetOffset64(zip_.get(), member->second.place) != UNZ_OK ||
        unzOpenCurrentFile(zip_.get()) != UNZ_OK)
      fail_damaged();
    InputFile file(path_, std::bind_front(&Npz::unpack, this), member->second.bytes);
    Array array = read_npy(file);
    if (unzCloseCurrentFile(zip_.get()) != UNZ_OK)
      fail("the array {} is damaged: its checksum differs", name);
    return array;
  }

 private:
  struct Member {
    ZPOS64_T place;  ///< In the zip file's directory.
    ZPOS64_T bytes;
  };

  std::size_t unpack(void* data, std::size_t size) {
    std::size_t done = 0;
    for (int count = 1; done < size && count > 0; done += count) {
      count = unzReadCurrentFile(zip_.get(), static_cast<char*>(data) + done,
                                 static_cast<unsigned>(std::min(size - done, most_at_once)));
      if (count < 0) fail_damaged();
    }
    return done;
  }

  std::string path_;
  std::unique_ptr<void, int (*)(unzFile)> zip_;
  std::vector<std::string> names_;
  std::map<std::string, Member> members_;
};

std::shared_ptr<detail::Archive> open(const std::string& path) {
  return std::make_shared<Npz>(path);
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

const ArchiveFormat npz_format{open, encode};

}  // namespace texc
