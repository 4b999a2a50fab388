#pragma once

#include <cstddef>

#include "texc/view.h"

namespace texc {

/// The bytes of the view's elements, without any gaps that its strides leave.
inline std::size_t byte_count(const View& view) {
  return static_cast<std::size_t>(view.size()) * size_of(view.dtype());
}

}  // namespace texc
