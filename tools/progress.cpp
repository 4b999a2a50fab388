#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

namespace texc::cli {

void ProgressLine::show(const std::string& text) {
  if (isatty(STDERR_FILENO) != 0) width_ = std::fprintf(stderr, "\r%-*s", width_, text.c_str()) - 1;
}

void ProgressLine::wipe() {
  if (width_ > 0) (void)std::fprintf(stderr, "\r%*s\r", width_, "");
  width_ = 0;
}

std::function<void(int done, int total)> terminal_progress() {
  return [line = std::make_shared<ProgressLine>()](int done, int total) {
    done == total ? line->wipe()
                  : line->show(fmt::format("Compiling functions: {} of {}", done, total));
  };
}

}  // namespace texc::cli
