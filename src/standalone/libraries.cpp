// What the runtime needs of fmt, and does not need of libstdc++.

#define FMT_HEADER_ONLY
// Without this, formatting would bring in all of std::locale.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include <fmt/format.h>

#include <cstdlib>

/// Makes the compiler emit the function, which other files only declare.
[[gnu::used]] std::string (*const texc_vformat)(fmt::string_view, fmt::format_args) = fmt::vformat;

/// libstdc++'s own brings in a demangler.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
void __gnu_cxx::__verbose_terminate_handler() { std::abort(); }
