#include "progress.h"

#include <unistd.h>

#include <cstdio>
#include <memory>

namespace texc::cli {
namespace {

/// It is wiped when the build fails too, so that the error starts on a clean line.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() { wipe(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(int done, int total) {
    if (done == total) return wipe();
    width_ = std::fprintf(stderr, "\rCompiling functions: %d of %d", done, total);
  }

 private:
  void wipe() {
    if (width_ > 0) (void)std::fprintf(stderr, "\r%*s\r", width_, "");
    width_ = 0;
  }

  int width_ = 0;
};

}  // namespace

std::function<void(int done, int total)> terminal_progress() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return
      [line = std::make_shared<ProgressLine>()](int done, int total) { line->show(done, total); };
}

}  // namespace texc::cli
