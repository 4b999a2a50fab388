#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace texc::fuzz {

/// SplitMix64. Unlike the standard library's distributions, it draws the same everywhere, provided
/// that no two draws stand where C++ leaves their order open, as in the arguments of one call.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
    return z ^ (z >> 31U);
  }
  /// Another stream, which depends only on this one's state and on `key`.
  Random branch(std::uint64_t key) const {
    return Random(Random(state_ ^ Random(key).bits()).bits());
  }

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(limit));
  }
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + below(most - least + 1);
  }
  bool one_in(std::int64_t count) { return below(count) == 0; }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (auto i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace texc::fuzz
