#pragma once

#include <stdexcept>
#include <string>

namespace texc {

/// A place in a source file.
struct SourceLocation {
  std::string file;  ///< Its name, as messages show it.
  int line = 0;      ///< From 1; 0 means unknown.
  int column = 0;    ///< From 1, in characters.
  std::string text;  ///< The whole line, shown above the caret.
};

/// While one lives, the stages, schedule directives and errors that this thread makes are
/// attributed to its location. Scopes nest. Front ends use it so that a fault found while
/// compiling points at the user's text.
class SourceScope {
 public:
  explicit SourceScope(SourceLocation location);
  ~SourceScope();
  SourceScope(const SourceScope&) = delete;
  SourceScope& operator=(const SourceScope&) = delete;

  /// The location of this thread's innermost scope, or an unknown one.
  static SourceLocation current();

 private:
  SourceLocation location_;
  const SourceScope* outer_;
};

/// A mistake in a program, a schedule or the data; or a lack, such as of memory or of a GPU.
/// `what()` is the whole report: location, message, source line, caret and note, as far as they are
/// known.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string message, std::string note = {},
                 SourceLocation location = SourceScope::current());

  /// What is wrong.
  const std::string& message() const { return message_; }
  /// How to mend it; may be empty.
  const std::string& note() const { return note_; }
  /// Where the program's text has it, if it has a text.
  const SourceLocation& location() const { return location_; }

 private:
  std::string message_;
  std::string note_;
  SourceLocation location_;
};

/// A bug in texc itself. It is deliberately not an `Error`.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& message);
};

}  // namespace texc
