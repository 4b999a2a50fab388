#pragma once

#include <functional>

namespace texc::cli {

/// For `BuildOptions::on_progress`: keeps a count on one line of standard error, and wipes it at
/// the end. Nothing, unless that is a terminal.
std::function<void(int done, int total)> terminal_progress();

}  // namespace texc::cli
