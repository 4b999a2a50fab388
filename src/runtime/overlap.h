#pragma once

// Whether views share memory. The answers are exact, except that a layout too tangled to search
// counts as overlapping.

#include "texc/view.h"

namespace texc::runtime {

/// Whether the strides are small enough for arithmetic on addresses. The rest assumes it.
bool addressable(const View& view);

bool overlap(const View& a, const View& b);
/// Whether two elements of `view` have one address.
bool overlaps_itself(const View& view);
/// Whether each element of `a` is the same element of `b`.
bool same_elements(const View& a, const View& b);

}  // namespace texc::runtime
