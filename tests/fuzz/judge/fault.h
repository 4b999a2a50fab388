#pragma once

#include <stdexcept>

namespace texc::fuzz {

/// A way in which the compiler has broken its promises. `what()` is "kind: details".
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace texc::fuzz
