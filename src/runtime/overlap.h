#pragma once

// Whether views share memory. The answers are exact, except that a layout too tangled to search
// counts as overlapping.

#include "base/byte_count.h"
#include "texc/view.h"

namespace texc::runtime {

/// Whether the strides are small enough for arithmetic on addresses. The rest assumes it.
bool addressable(const View& view);

/// Whether the ranges from each view's lowest byte to its highest intersect. That is quicker to
/// tell than `overlap`, but is also true of views that only interleave.
bool spans_overlap(const View& a, const View& b);

/// The slow path of `overlap`, for views that are not empty.
bool strided_overlap(const View& a, const View& b);

/// Inline, since each call of a kernel asks for each pair of arguments.
inline bool overlap(const View& a, const View& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  if (!a.dense() || !b.dense()) return strided_overlap(a, b);
  const auto starts_within = [](const View& inner, const View& outer) {
    return reinterpret_cast<std::uintptr_t>(inner.data()) -
               reinterpret_cast<std::uintptr_t>(outer.data()) <
           byte_count(outer);
  };
  return starts_within(a, b) || starts_within(b, a);
}

/// Whether two elements of `view` have one address.
bool overlaps_itself(const View& view);
/// Whether each element of `a` is the same element of `b`.
bool same_elements(const View& a, const View& b);

}  // namespace texc::runtime
