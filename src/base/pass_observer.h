#pragma once

#include <functional>
#include <string_view>

namespace texc {

/// Told the name of each of the compiler's passes as it ends.
using PassObserver = std::function<void(std::string_view pass)>;

}  // namespace texc
