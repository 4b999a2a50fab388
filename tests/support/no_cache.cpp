// Linked into every test program, so that neither it nor what it runs touches the user's cache.

#include <cstdlib>

namespace {

[[maybe_unused]] const int cache_is_off = setenv("TEXC_CACHE", "off", 1);

}  // namespace
