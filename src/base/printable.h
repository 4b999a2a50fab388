#pragma once

// Names come from files and may hold any bytes. Shown raw, a control character could move a
// terminal's cursor, change its colours or pose as another line of output.

#include <string>
#include <string_view>

namespace texc {

/// `text` with each byte of a control character, or of a broken UTF-8 sequence, written as in
/// `\x1b`. The ASCII characters in `spared` stay, and so does all other text in any script. Doing
/// it again changes nothing.
std::string printable(std::string_view text, std::string_view spared = {});

/// Another program's output, laid out as the further lines of an `Error`'s note.
std::string indented(std::string_view log);

}  // namespace texc
