#pragma once

#include <functional>
#include <string>

namespace texc::cli {

/// A line of standard error that is written over, if that is a terminal. It is wiped when the work
/// fails too, so that the error starts on a clean line.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() { wipe(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const std::string& text);
  void wipe();

 private:
  int width_ = 0;
};

/// For `BuildOptions::on_progress`: keeps a count on such a line.
std::function<void(int done, int total)> terminal_progress();

}  // namespace texc::cli
