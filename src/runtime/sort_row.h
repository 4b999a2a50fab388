#pragma once

#include "runtime/abi.h"

namespace texc::runtime {

/// Carries out the request. NaN is the greatest number, and ties keep their order.
void sort_row(const texc_sort& request);

}  // namespace texc::runtime
