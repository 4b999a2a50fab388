// Each element becomes an entry: an unsigned key that has its order, and its position. Few entries
// are sorted by comparing them, and many by the digits of their keys. If only the first few of a
// long row are wanted, a bound on the last of those rules out most elements beforehand.

#include "runtime/sort_row.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "base/diagnostics.h"
#include "runtime/scratch.h"
#include "texc/dtype.h"

namespace texc::runtime {
namespace {

/// Up to here, counting the entries below each one beats any sort that branches on them.
constexpr std::size_t most_counted = 48;
/// A pass over digits of this many bits keeps its counters in the L1 cache.
constexpr int wide_digit = 11;
/// With fewer entries than this, those counters would take longer than the entries.
constexpr std::size_t least_for_wide_digits = 2048;
/// Elements that are tested against a bound together, as a few vectors.
constexpr std::size_t run = 32;

/// Scratch memory for one call.
template <typename T>
class ScratchArray {
 public:
  explicit ScratchArray(std::size_t count)
      : items_(static_cast<T*>(Scratch::of_this_thread().allocate(count * sizeof(T))), count) {
    if (items_.data() == nullptr) fail("out of memory: a sort needs {} bytes", count * sizeof(T));
  }
  ~ScratchArray() { Scratch::of_this_thread().release(items_.data()); }
  ScratchArray(const ScratchArray&) = delete;
  ScratchArray& operator=(const ScratchArray&) = delete;

  std::span<T> items() const { return items_; }

 private:
  std::span<T> items_;
};

template <typename Key, typename Position>
struct Entry {
  Key key;
  Position position;
};

/// Both sorts are stable, and return whichever of `entries` and `spare` holds the result.
template <typename E>
std::span<E> sort_by_counting(std::span<E> entries, std::span<E> spare) {
  std::array<decltype(E::key), most_counted> keys;
  std::ranges::transform(entries, keys.begin(), &E::key);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    std::size_t place = 0;
    for (std::size_t j = 0; j < i; ++j) place += keys[j] <= keys[i] ? 1 : 0;
    for (std::size_t j = i + 1; j < entries.size(); ++j) place += keys[j] < keys[i] ? 1 : 0;
    spare[place] = entries[i];
  }
  return spare.first(entries.size());
}

template <int digit_bits, typename E>
std::span<E> sort_by_digits(std::span<E> entries, std::span<E> spare) {
  constexpr int key_bits = 8 * sizeof(E::key);
  spare = spare.first(entries.size());
  for (int shift = 0; shift < key_bits; shift += digit_bits) {
    const auto digit = [&](const E& entry) { return (entry.key >> shift) % (1U << digit_bits); };
    std::array<decltype(E::position), 1U << digit_bits> starts{};
    for (const E& entry : entries) ++starts[digit(entry)];
    if (starts[digit(entries.front())] == entries.size()) continue;
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), decltype(E::position){0});
    for (const E& entry : entries) spare[starts[digit(entry)]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

template <typename E>
std::span<E> sorted(std::span<E> entries, std::span<E> spare) {
  if (entries.size() <= most_counted) return sort_by_counting(entries, spare);
  return entries.size() < least_for_wide_digits ? sort_by_digits<8>(entries, spare)
                                                : sort_by_digits<wide_digit>(entries, spare);
}

template <typename T, bool is_descending>
class Row {
 public:
  explicit Row(const texc_sort& request)
      : request_(request),
        row_(static_cast<const T*>(request.row), static_cast<std::size_t>(request.length)),
        count_(static_cast<std::size_t>(request.count)) {}

  void sort() const {
    if (count_ == 0) return;
    row_.size() <= UINT32_MAX ? sort_with<std::uint32_t>() : sort_with<std::uint64_t>();
  }

 private:
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  static Key key_of(T x) {
    constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    Key key = std::bit_cast<Key>(x);
    if constexpr (std::is_floating_point_v<T>) {
      // Both zeros get one key.
      key = std::isnan(x) ? ~Key{0} : (key & sign) != 0 ? Key{0} - key : key | sign;
    } else if constexpr (std::is_signed_v<T>) {
      key ^= sign;
    }
    return is_descending ? ~key : key;
  }

  /// False if either is NaN.
  static bool comes_before(T a, T b) { return is_descending ? a > b : a < b; }

  /// A number that at least `count_` elements do not come after. Element `i` belongs to the class
  /// `i % best.size()`, so that a trend along the row does no harm. Each class has an element that
  /// sorts first, and this is the `count_`-th of those.
  T bound(std::span<T> best) const {
    using Limits = std::numeric_limits<T>;
    const T last = Limits::has_infinity ? (is_descending ? -Limits::infinity() : Limits::infinity())
                                        : (is_descending ? Limits::lowest() : Limits::max());
    for (std::size_t part = 0; part < best.size(); part += run) {
      std::array<T, run> own;  // These stay in registers.
      own.fill(last);
      for (std::size_t first = part; first + run <= row_.size(); first += best.size()) {
        const T* x = &row_[first];
#pragma GCC unroll 8
        for (std::size_t i = 0; i < run; ++i) own[i] = comes_before(x[i], own[i]) ? x[i] : own[i];
      }
      std::ranges::copy(own, &best[part]);
    }
    if (best.size() == run) return kth_by_counting(best.template first<run>());
    const auto kth = best.begin() + static_cast<std::ptrdiff_t>(count_) - 1;
    std::ranges::nth_element(best, kth, [](T a, T b) { return comes_before(a, b); });
    return *kth;
  }

  /// Of so few numbers, without a branch that depends on them.
  T kth_by_counting(std::span<const T, run> numbers) const {
    std::array<T, run> by_rank;
    std::uint32_t ranks = 0;
    for (const T number : numbers) {
      std::uint32_t rank = 0;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < run; ++i) rank += comes_before(numbers[i], number) ? 1 : 0;
      by_rank[rank] = number;
      ranks |= (rank < count_ ? 1U : 0U) << rank;
    }
    return by_rank[std::bit_width(ranks) - 1];
  }

  /// A bit for each element of a run that does not come after `bound`.
  static std::uint32_t not_after(const T* x, T bound) {
    static constexpr auto bits = [] {
      std::array<std::uint32_t, run> all{};
      for (std::size_t i = 0; i < run; ++i) all[i] = 1U << i;
      return all;
    }();
    std::uint32_t after = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < run; ++i) after |= (comes_before(bound, x[i]) ? ~0U : 0U) & bits[i];
    return ~after;
  }

  /// Lists the elements that may be among the first `count_`, and returns how many those are.
  template <typename E>
  std::size_t list_candidates(std::span<E> entries) const {
    using Position = decltype(E::position);
    const std::size_t classes = (2 * count_ + run - 1) / run * run;
    if (4 * classes > row_.size()) {
      for (std::size_t i = 0; i < row_.size(); ++i) entries[i] = {key_of(row_[i]), Position(i)};
      return row_.size();
    }
    const T limit = bound(ScratchArray<T>(classes).items());
    std::size_t found = 0;
    std::size_t first = 0;
    for (; first + run <= row_.size(); first += run) {
      for (std::uint32_t left = not_after(&row_[first], limit); left != 0; left &= left - 1)
        entries[found++].position = Position(first + std::countr_zero(left));
    }
    for (; first < row_.size(); ++first) {
      if (!comes_before(limit, row_[first])) entries[found++].position = Position(first);
    }
    for (E& entry : entries.first(found)) entry.key = key_of(row_[entry.position]);
    return found;
  }

  template <typename Position>
  void sort_with() const {
    const ScratchArray<Entry<Key, Position>> room(2 * row_.size());
    const std::size_t found = list_candidates(room.items());
    const auto entries = sorted(room.items().first(found), room.items().subspan(found));
    for (std::size_t i = 0; i < count_; ++i) {
      static_cast<T*>(request_.values)[i] = row_[entries[i].position];
      request_.positions[i] = static_cast<std::int64_t>(entries[i].position);
    }
  }

  const texc_sort& request_;
  std::span<const T> row_;
  std::size_t count_;
};

template <typename T>
void sort_as(const texc_sort& request) {
  request.is_descending != 0 ? Row<T, true>(request).sort() : Row<T, false>(request).sort();
}

}  // namespace

void sort_row(const texc_sort& request) {
  switch (static_cast<DType>(request.dtype)) {
    case Float32: return sort_as<float>(request);
    case Float64: return sort_as<double>(request);
    case Int32: return sort_as<std::int32_t>(request);
    case UInt32: return sort_as<std::uint32_t>(request);
    case Int64: return sort_as<std::int64_t>(request);
    case UInt64: return sort_as<std::uint64_t>(request);
    default: bug("a row of this type cannot be sorted");
  }
}

}  // namespace texc::runtime
