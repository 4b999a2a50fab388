#include "frontend/text/source.h"

#include <algorithm>

#include "base/characters.h"

namespace texc::text {

Source::Source(std::string_view text, std::string filename) : filename_(std::move(filename)) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error("the file is in UTF-16", "save it as UTF-8", {filename_});
  }
  if (text.find('\0') != std::string_view::npos) {
    throw Error("this is a binary file, not a program in the .te language", {}, {filename_});
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  text_.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\r\n")) continue;
    text_ += text[i] == '\r' ? '\n' : text[i];
    if (text_.back() == '\n') line_starts_.push_back(text_.size());
  }
}

int Source::line_of(std::string_view piece) const {
  const auto offset = static_cast<std::size_t>(piece.data() - text_.data());
  return static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

SourceLocation Source::locate(std::string_view piece) const {
  const int line = line_of(piece);
  const std::string_view rest = text().substr(line_starts_[line - 1]);
  const std::string_view before = rest.substr(0, piece.data() - rest.data());
  const auto characters = std::ssize(before) - std::ranges::count_if(before, continues_character);
  return {filename_, line, static_cast<int>(characters) + 1,
          std::string(rest.substr(0, rest.find('\n')))};
}

}  // namespace texc::text
