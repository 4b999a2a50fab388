// No process ever waits for another. An entry is written under a name of its own and then renamed,
// and it ends in its seal, so a reader needs no lock and a writer no fsync.

#include "driver/stored/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <memory>

#include "base/diagnostics.h"
#include "base/environment.h"

namespace texc::stored {
namespace {

constexpr std::uint64_t default_megabytes = 1024;
/// Files are counted in blocks, as file systems store them.
constexpr std::uint64_t block = 4096;
/// This file is as many bytes long as the entries have blocks. Appending needs no lock, and saves
/// looking at every entry after each write.
constexpr const char* tally_name = "texc-usage";
constexpr std::size_t key_digits = 2 * sizeof(Digest);
constexpr std::string_view suffix = ".texc";

std::uint64_t blocks_for(std::uint64_t bytes) { return (bytes + block - 1) / block; }

std::string entry_name(const Digest& key) { return key.hex() + std::string(suffix); }

/// An entry, or the temporary file of one. Other files in the folder are never touched.
bool is_entry(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == key_digits &&
         name.substr(key_digits).starts_with(suffix);
}

/// An open file or folder that only this user can have written: it holds code that will be run.
class File {
 public:
  File(int folder, const std::string& name, int flags)
      : descriptor_(openat(folder, name.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0600)) {
    if (descriptor_ < 0) return;
    is_usable_ = fstat(descriptor_, &status_) == 0 && status_.st_uid == geteuid() &&
                 (status_.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
                 ((flags & O_DIRECTORY) != 0 || S_ISREG(status_.st_mode));
  }
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  explicit operator bool() const { return is_usable_; }
  int descriptor() const { return descriptor_; }
  /// When it was opened.
  std::uint64_t size() const { return status_.st_size; }

  bool read(char* memory, std::size_t bytes) const { return transfer(::read, memory, bytes); }
  bool write(std::string_view bytes) const { return transfer(::write, bytes.data(), bytes.size()); }

 private:
  template <typename Call, typename Byte>
  bool transfer(Call call, Byte* memory, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes;) {
      const ssize_t count = call(descriptor_, memory + done, bytes - done);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      if (count > 0) done += count;
    }
    return true;
  }

  int descriptor_;
  struct stat status_{};
  bool is_usable_ = false;
};

/// Nothing, if the entry is damaged or is another key's.
std::optional<Record> code_in(const File& entry, const Digest& key) try {
  Source source(entry.size(), [&](char* memory, std::size_t bytes) {
    if (!entry.read(memory, bytes)) fail("an entry of the cache changed as it was read");
  });
  SealedCode code = SealedCode::read(source);
  source.expect_end();
  return code.is_for(key) ? std::optional(std::move(code.record)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

void make_folders(const std::string& path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno != ENOENT) return;
  const std::size_t slash = path.find_last_of('/');
  if (slash == std::string::npos || slash == 0) return;
  make_folders(path.substr(0, slash));
  mkdir(path.c_str(), 0700);
}

/// Removes the entries that were used longest ago; returns how many blocks are left.
std::uint64_t trim(const File& folder, std::uint64_t max_blocks) {
  struct Entry {
    std::pair<std::int64_t, std::int64_t> used;
    std::uint64_t blocks;
    std::string name;
  };
  std::vector<Entry> entries;
  std::uint64_t total = 0;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(folder.descriptor(), ".", O_RDONLY | O_CLOEXEC)), closedir);
  while (const dirent* item = listing ? readdir(listing.get()) : nullptr) {
    struct stat status{};
    if (!is_entry(item->d_name) ||
        fstatat(folder.descriptor(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       blocks_for(status.st_size),
                       item->d_name});
    total += entries.back().blocks;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (auto oldest = entries.begin(); total > max_blocks; ++oldest) {
    unlinkat(folder.descriptor(), oldest->name.c_str(), 0);
    total -= oldest->blocks;
  }
  return total;
}

/// Counts a new entry before it is written, so that what a killed writer leaves is counted too.
bool make_room(const File& folder, std::uint64_t blocks, std::uint64_t max_blocks) {
  const File tally(folder.descriptor(), tally_name, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (!tally) return false;
  if (tally.size() == 0 || tally.size() + blocks > max_blocks) {
    // Freeing a quarter makes this rare.
    const std::uint64_t left = trim(folder, std::min(max_blocks - blocks, max_blocks / 4 * 3));
    if (ftruncate(tally.descriptor(), static_cast<off_t>(left)) != 0) return false;
  }
  return tally.write(std::string(blocks, '.'));
}

/// A write past this limit would kill the process.
bool may_write(std::uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

std::string temporary_name(const Digest& key) {
  static std::atomic<unsigned> count = 0;
  return fmt::format("{}-{}-{}-{}", entry_name(key), getpid(), count++,
                     std::chrono::system_clock::now().time_since_epoch().count());
}

std::string default_folder() {
  const std::string caches = environment_variable("XDG_CACHE_HOME");
  if (caches.starts_with('/')) return caches + "/texc";
  const std::string home = environment_variable("HOME");
  return home.starts_with('/') ? home + "/.cache/texc" : "";
}

std::uint64_t max_megabytes() {
  const std::string text = environment_variable("TEXC_CACHE_MB");
  if (text.empty()) return default_megabytes;
  std::uint32_t value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem == std::errc() && end == text.data() + text.size()) return value;
  fail("TEXC_CACHE_MB must be a whole number of megabytes, not '{}'", text);
}

}  // namespace

std::optional<Cache> Cache::of_this_user() {
  const std::string use = environment_variable("TEXC_CACHE");
  if (use == "off" || use == "0") return std::nullopt;
  if (!use.empty() && use != "on" && use != "1") {
    throw Error(fmt::format("TEXC_CACHE must be on or off, not '{}'", use),
                "TEXC_CACHE_DIR chooses the folder");
  }
  std::string folder = environment_variable("TEXC_CACHE_DIR");
  if (folder.empty()) folder = default_folder();
  const std::uint64_t megabytes = max_megabytes();
  if (folder.empty() || megabytes == 0) return std::nullopt;
  return Cache(folder, megabytes << 20U);
}

std::optional<Record> Cache::find(const Digest& key) const {
  const File folder(AT_FDCWD, folder_, O_RDONLY | O_DIRECTORY);
  if (!folder) return std::nullopt;
  const File entry(folder.descriptor(), entry_name(key), O_RDONLY | O_NOFOLLOW);
  if (!entry || entry.size() > max_bytes_) return std::nullopt;
  std::optional<Record> code = code_in(entry, key);
  if (code) futimens(entry.descriptor(), nullptr);
  return code;
}

void Cache::keep(const Digest& key, const Record& code) const {
  const std::uint64_t bytes = code.size() + sizeof(Digest);
  const std::uint64_t max_blocks = max_bytes_ / block;
  if (blocks_for(bytes) > max_blocks || !may_write(std::max(bytes, max_blocks))) return;
  make_folders(folder_);
  const File folder(AT_FDCWD, folder_, O_RDONLY | O_DIRECTORY);
  if (!folder || !make_room(folder, blocks_for(bytes), max_blocks)) return;

  const int at = folder.descriptor();
  const std::string name = temporary_name(key);
  const File temporary(at, name, O_WRONLY | O_CREAT | O_EXCL);
  bool is_written = static_cast<bool>(temporary);
  SealedCode::of(code, key).write(
      [&](std::string_view piece) { is_written = is_written && temporary.write(piece); });
  if (!is_written || renameat(at, name.c_str(), at, entry_name(key).c_str()) != 0) {
    unlinkat(at, name.c_str(), 0);
  }
}

}  // namespace texc::stored
