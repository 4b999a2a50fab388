#include "runtime/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

namespace texc::runtime {
namespace {

/// Slices of one array need a few steps. The limit keeps any other search to milliseconds.
constexpr int max_search_steps = 1 << 18;

/// The sums that can be made of some strides, each taken up to a number of times: a bounded
/// knapsack problem, which is searched from the largest stride down.
class StrideSums {
 public:
  void add(std::int64_t stride, std::int64_t times) {
    if (stride > 0 && times > 0) times_[stride] += times;
  }

  bool contains(std::int64_t target) {
    levels_.assign(1, Level{});
    for (const auto& [stride, times] : times_) {
      const Level below = levels_.back();
      levels_.push_back(
          {stride, times, below.reach + stride * times, std::gcd(below.divisor, stride)});
    }
    return search(levels_.size() - 1, target);
  }

 private:
  /// A stride, with the greatest sum and the common divisor of it and all smaller ones.
  struct Level {
    std::int64_t stride, times, reach, divisor;
  };

  bool search(std::size_t depth, std::int64_t target) {
    const Level& level = levels_[depth];
    if (target == 0 || ++steps_ > max_search_steps) return true;
    if (target < 0 || target > level.reach || target % level.divisor != 0) return false;
    for (std::int64_t n = std::min(level.times, target / level.stride); n >= 0; --n) {
      const std::int64_t rest = target - n * level.stride;
      if (rest > levels_[depth - 1].reach) break;
      if (search(depth - 1, rest)) return true;
    }
    return false;
  }

  std::map<std::int64_t, std::int64_t> times_;
  std::vector<Level> levels_;
  int steps_ = 0;
};

/// The addresses from a view's lowest byte to past its highest.
struct ByteSpan {
  std::int64_t begin, end;

  bool intersects(const ByteSpan& other) const { return begin < other.end && other.begin < end; }
};

std::int64_t element_bytes(const View& view) {
  return static_cast<std::int64_t>(size_of(view.dtype()));
}

ByteSpan span_of(const View& view) {
  const auto origin = reinterpret_cast<std::intptr_t>(view.data());
  const std::int64_t bytes = element_bytes(view);

  ByteSpan range{origin, origin + bytes};
  for (std::size_t d = 0; d < view.shape().size(); ++d) {
    const std::int64_t span = (view.shape()[d] - 1) * view.strides()[d] * bytes;
    (span < 0 ? range.begin : range.end) += span;
  }
  return range;
}

std::int64_t stride_size(const View& view, std::size_t d) {
  return view.shape()[d] > 1 ? std::abs(view.strides()[d]) : 0;
}

/// Counting up from the first byte of `a` and down from the last of `b`, they meet if they overlap.
bool meet(const View& a, const View& b, std::int64_t distance) {
  StrideSums sums;
  for (const View* view : {&a, &b}) {
    sums.add(1, element_bytes(*view) - 1);
    for (std::size_t d = 0; d < view->shape().size(); ++d) {
      sums.add(stride_size(*view, d) * element_bytes(*view), view->shape()[d] - 1);
    }
  }
  return sums.contains(distance);
}

}  // namespace

bool addressable(const View& view) {
  // Above any real address space, and far enough below 2^63 to add up all dimensions of two views.
  constexpr std::int64_t max_span = std::int64_t{1} << 53;
  for (std::size_t d = 0; d < view.shape().size(); ++d) {
    std::int64_t span = 0;
    if (__builtin_mul_overflow(view.shape()[d] - 1, view.strides()[d], &span) || span > max_span ||
        span < -max_span) {
      return false;
    }
  }
  return true;
}

bool spans_overlap(const View& a, const View& b) {
  return a.size() > 0 && b.size() > 0 && span_of(a).intersects(span_of(b));
}

bool strided_overlap(const View& a, const View& b) {
  const ByteSpan x = span_of(a);
  const ByteSpan y = span_of(b);
  return x.intersects(y) && meet(a, b, y.end - 1 - x.begin);
}

bool overlaps_itself(const View& view) {
  if (view.size() == 0) return false;
  // Two indices first differ in some dimension d, by a positive step. In each later dimension they
  // differ by anything from -last to last, which is counted here from 0.
  for (std::size_t d = 0; d < view.shape().size(); ++d) {
    if (view.shape()[d] == 1) continue;
    StrideSums sums;
    sums.add(stride_size(view, d), view.shape()[d] - 2);
    std::int64_t target = -stride_size(view, d);
    for (std::size_t later = d + 1; later < view.shape().size(); ++later) {
      const std::int64_t last = view.shape()[later] - 1;
      sums.add(stride_size(view, later), 2 * last);
      target += stride_size(view, later) * last;
    }
    if (sums.contains(target)) return true;
  }
  return false;
}

bool same_elements(const View& a, const View& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() &&
         std::ranges::equal(a.shape(), b.shape()) &&
         ((a.dense() && b.dense()) || std::ranges::equal(a.strides(), b.strides()));
}

}  // namespace texc::runtime
