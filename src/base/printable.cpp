#include "base/printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/characters.h"

namespace texc {
namespace {

/// How many bytes the first character has; 0 if it is a control character or is broken.
std::size_t printable_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const std::size_t bytes = std::countl_one(lead);
  if (lead < 0xC2 || lead > 0xF4 || bytes > text.size() ||
      !std::ranges::all_of(text.substr(1, bytes - 1), continues_character)) {
    return 0;
  }
  // Terminals also obey U+0080 to U+009F.
  return text < "\xC2\xA0" ? 0 : bytes;
}

}  // namespace

std::string printable(std::string_view text, std::string_view spared) {
  std::string shown;
  while (!text.empty()) {
    const bool is_spared = spared.find(text.front()) != std::string_view::npos;
    const std::size_t bytes = is_spared ? 1 : printable_bytes(text);
    if (bytes == 0) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    shown += text.substr(0, bytes);
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return shown;
}

std::string indented(std::string_view log) {
  std::string text;
  for (const char c : log.substr(0, log.find_last_not_of('\n') + 1))
    text += c == '\n' ? "\n  " : std::string(1, c);
  return text;
}

}  // namespace texc
