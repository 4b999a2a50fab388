#include "texc/error.h"

#include <fmt/core.h>

#include <utility>

#include "base/characters.h"
#include "base/printable.h"

namespace texc {
namespace {

thread_local const SourceScope* innermost_scope = nullptr;

/// Blank space as wide as the characters before `column` are shown, with the line's own tabs.
std::string margin(std::string_view line, int column) {
  std::size_t bytes = 0;
  for (int next = 1; bytes < line.size(); ++bytes) {
    if (!continues_character(line[bytes]) && next++ >= column) break;
  }
  std::string blank;
  for (const char c : printable(line.substr(0, bytes), "\t")) {
    if (!continues_character(c)) blank += c == '\t' ? '\t' : ' ';
  }
  return blank;
}

/// A message quotes names from files. Its own further lines are indented, so any other line break
/// is a name's.
std::string shown(std::string_view message) {
  std::string text;
  for (std::size_t end = 0; (end = message.find("\n ")) != std::string_view::npos;) {
    text += printable(message.substr(0, end)) + '\n';
    message.remove_prefix(end + 1);
  }
  return text + printable(message);
}

std::string report(const std::string& message, const std::string& note, const SourceLocation& at) {
  std::string text = shown(message);
  if (at.line > 0) {
    text = fmt::format("{}:{}:{}: error: {}", printable(at.file), at.line, at.column, text);
    if (!at.text.empty())
      text += fmt::format("\n{}\n{}^", printable(at.text, "\t"), margin(at.text, at.column));
  } else if (!at.file.empty()) {
    text = fmt::format("{}: error: {}", printable(at.file), text);
  }
  return note.empty() ? text : text + "\nnote: " + shown(note);
}

}  // namespace

SourceScope::SourceScope(SourceLocation location)
    : location_(std::move(location)), outer_(std::exchange(innermost_scope, this)) {}

SourceScope::~SourceScope() { innermost_scope = outer_; }

SourceLocation SourceScope::current() {
  return innermost_scope != nullptr ? innermost_scope->location_ : SourceLocation{};
}

Error::Error(std::string message, std::string note, SourceLocation location)
    : std::runtime_error(report(message, note, location)),
      message_(std::move(message)),
      note_(std::move(note)),
      location_(std::move(location)) {}

InternalError::InternalError(const std::string& message)
    : std::logic_error("internal error in texc: " + printable(message, "\n\t")) {}

}  // namespace texc
