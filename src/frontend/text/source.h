#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "texc/error.h"

namespace texc::text {

/// The text of a program. Tokens are views into it, so a token is its own position.
class Source {
 public:
  /// Drops a byte order mark, and ends each line with a plain newline.
  Source(std::string_view text, std::string filename);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  std::string_view text() const { return text_; }
  const std::string& filename() const { return filename_; }

  /// Where `piece`, a view into `text()`, starts. This copies the line.
  SourceLocation locate(std::string_view piece) const;
  int line_of(std::string_view piece) const;

  [[noreturn]] void fail(std::string_view piece, std::string message, std::string note = {}) const {
    throw Error(std::move(message), std::move(note), locate(piece));
  }

  /// Calls `action`, and points its errors at `piece` unless they have a place. A `SourceScope` for
  /// each operator would copy the line each time, which is quadratic in a long sum.
  template <typename Action>
  auto blame(std::string_view piece, Action action) const {
    const SourceScope unknown({});
    try {
      return action();
    } catch (const Error& error) {
      if (error.location().line > 0) throw;
      fail(piece, error.message(), error.note());
    }
  }

 private:
  std::string text_;
  std::string filename_;
  std::vector<std::size_t> line_starts_{0};
};

}  // namespace texc::text
