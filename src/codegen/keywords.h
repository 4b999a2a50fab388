#pragma once

#include <string_view>

namespace texc::codegen {

/// Whether C or C++ keeps `name` for itself: a keyword, or a macro that is as good as one.
bool is_keyword(std::string_view name);

/// Whether `name` is one of `words`, each of which has a space on both sides.
bool is_among(std::string_view words, std::string_view name);

}  // namespace texc::codegen
