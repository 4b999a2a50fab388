#pragma once

#include "texc/view.h"

namespace texc {

/// Copies between host views of one type and shape, with any strides.
void copy_elements(const View& from, const View& to);

}  // namespace texc
