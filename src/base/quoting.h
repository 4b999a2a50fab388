#pragma once

// Names and strings as the `.te` language writes them.

#include <string>
#include <string_view>

namespace texc {

/// Whether it is `and`, `or` or `not`, which nothing may be called.
bool is_operator_word(std::string_view word);
/// Whether it is `true`, `false`, `inf` or `nan`, which a name hides.
bool is_constant_word(std::string_view word);

/// `text` as a string. The language has no escapes, so a control character changes, and so does `"`
/// in a text that has both kinds of quote.
std::string in_quotes(std::string_view text);
/// The text of a string token; any other token as it is.
std::string_view without_quotes(std::string_view token);

/// The name of a size, in quotes if it cannot stand without them.
std::string name_of_size(std::string_view name);

}  // namespace texc
