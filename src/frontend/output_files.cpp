#include "frontend/output_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <filesystem>
#include <optional>
#include <random>
#include <set>
#include <tuple>
#include <utility>

#include "texc/error.h"

namespace texc {
namespace {

namespace fs = std::filesystem;

/// As many as Linux follows in one path.
constexpr int max_links = 40;
/// The process's umask narrows this.
constexpr mode_t new_file_mode = 0666;

[[noreturn]] void refuse(const std::string& path, int reason = errno) {
  throw Error("cannot write the file: " + std::generic_category().message(reason), {}, {path});
}

/// The regular file that `path` leads to or would create. Nothing for a device, a pipe, or an open
/// descriptor such as /dev/stdout.
std::optional<fs::path> replaceable_file(const std::string& path) {
  if (path.empty()) throw Error("cannot write a file with an empty name");
  fs::path place = path;
  for (int links = 0; links < max_links; ++links) {
    std::error_code problem;
    const fs::path folder =
        fs::canonical(place.has_parent_path() ? place.parent_path() : ".", problem);
    if (problem) refuse(path, problem.value());
    if (folder.native().starts_with("/proc/")) return std::nullopt;
    place = folder / place.filename();
    switch (fs::symlink_status(place, problem).type()) {
      case fs::file_type::none: refuse(path, problem.value());
      case fs::file_type::directory: refuse(path, EISDIR);
      case fs::file_type::not_found: return place;
      case fs::file_type::regular:
        if (access(place.c_str(), W_OK) != 0) refuse(path);
        return place;
      case fs::file_type::symlink: place = folder / fs::read_symlink(place, problem); break;
      default: return std::nullopt;
    }
  }
  refuse(path, ELOOP);
}

/// One file on its way to its destination. Until `commit`, dropping it leaves no trace.
class PendingFile {
 public:
  explicit PendingFile(const OutputFile& file)
      : file_(file), target_(replaceable_file(file.path)) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  const std::string& path() const { return file_.path; }
  const std::optional<fs::path>& target() const { return target_; }

  void write_beside(const fs::path& target) {
    // A file with no name vanishes even if the process is killed. Not all file systems have them.
    if (access("/proc/self/fd", X_OK) == 0) {
      descriptor_ =
          open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode);
    }
    if (descriptor_ < 0) {
      const fs::path name = name_beside(target);
      descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode);
      if (descriptor_ < 0) refuse(path());
      temporary_ = name;
    }
    if (struct stat old{}; stat(target.c_str(), &old) == 0) {
      // Only root can keep another's ownership, and some file systems have no permissions.
      std::ignore = fchown(descriptor_, old.st_uid, old.st_gid);
      std::ignore = fchmod(descriptor_, old.st_mode & ACCESSPERMS);
    }
    write_pieces();
    if (fsync(descriptor_) != 0 && errno != EINVAL) refuse(path());
  }

  void write_directly() {
    descriptor_ = open(path().c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) refuse(path());
    write_pieces();
    close(std::exchange(descriptor_, -1));  // The reader of a pipe waits for its end.
  }

  /// Giving the file a name takes space, so it can still fail; `commit` then needs none.
  void prepare(const fs::path& target) {
    if (!temporary_.empty()) return;
    const fs::path name = name_beside(target);
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      refuse(path());
    temporary_ = name;
  }

  void commit(const fs::path& target) {
    if (rename(temporary_.c_str(), target.c_str()) != 0) refuse(path());
    temporary_.clear();
  }

 private:
  static fs::path name_beside(const fs::path& target) {
    std::random_device random;
    return target.parent_path() / fmt::format(".texc-{:08x}{:08x}", random(), random());
  }

  void write_pieces() {
    for (std::string_view rest : file_.pieces) {
      while (!rest.empty()) {
        const ssize_t count = write(descriptor_, rest.data(), rest.size());
        if (count < 0 && errno != EINTR) refuse(path());
        if (count > 0) rest.remove_prefix(count);
      }
    }
  }

  const OutputFile& file_;
  std::optional<fs::path> target_;
  int descriptor_ = -1;
  fs::path temporary_;
};

}  // namespace

void write_all_or_none(const std::vector<OutputFile>& files) {
  std::deque<PendingFile> pending;
  std::set<fs::path> targets;
  for (const OutputFile& file : files) {
    const std::optional<fs::path>& target = pending.emplace_back(file).target();
    if (target && !targets.insert(*target).second) {
      throw Error("two outputs would be written to this one file", {}, {file.path});
    }
  }
  const auto for_each_file = [&](void (PendingFile::*step)(const fs::path&)) {
    for (PendingFile& file : pending) {
      if (const std::optional<fs::path>& target = file.target()) (file.*step)(*target);
    }
  };

  for_each_file(&PendingFile::write_beside);
  for (PendingFile& file : pending) {
    if (!file.target()) file.write_directly();
  }
  for_each_file(&PendingFile::prepare);
  for_each_file(&PendingFile::commit);
}

}  // namespace texc
