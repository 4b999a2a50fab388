#pragma once

// The elements of an array as the bytes that files hold.

#include <algorithm>
#include <span>

#include "base/byte_count.h"
#include "texc/view.h"

namespace texc {

inline std::span<char> bytes_of(const View& dense) {
  return {static_cast<char*>(dense.data()), byte_count(dense)};
}

/// Other programs take any byte but 0 for true; kernels rely on 1.
inline void normalise_bools(const Array& array) {
  if (array.dtype() == Bool)
    std::ranges::replace_if(bytes_of(array), [](char c) { return c != 0; }, 1);
}

}  // namespace texc
