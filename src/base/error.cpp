#include "texc/error.h"

#include <fmt/core.h>

#include <utility>

#include "base/characters.h"

namespace texc {
namespace {

thread_local const SourceScope* innermost_scope = nullptr;

/// Blank space as wide as the characters before `column`, with the line's own tabs.
std::string margin(const std::string& line, int column) {
  std::string blank;
  for (const char c : line) {
    if (continues_character(c)) continue;
    if (std::ssize(blank) + 1 >= column) break;
    blank += c == '\t' ? '\t' : ' ';
  }
  return blank;
}

std::string report(const std::string& message, const std::string& note, const SourceLocation& at) {
  std::string text = message;
  if (at.line > 0) {
    text = fmt::format("{}:{}:{}: error: {}", at.file, at.line, at.column, message);
    if (!at.text.empty()) text += fmt::format("\n{}\n{}^", at.text, margin(at.text, at.column));
  } else if (!at.file.empty()) {
    text = fmt::format("{}: error: {}", at.file, message);
  }
  return note.empty() ? text : text + "\nnote: " + note;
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
    : std::logic_error("internal error in texc: " + message) {}

}  // namespace texc
