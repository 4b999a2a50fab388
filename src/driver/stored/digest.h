#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace texc::stored {

/// Takes bytes, a piece at a time.
using Sink = std::function<void(std::string_view bytes)>;

/// A BLAKE3 hash.
struct Digest {
  std::array<char, 32> bytes;

  /// Of all that `write` gives to its sink.
  static Digest of(const std::function<void(const Sink&)>& write);
  /// Of these, one after another.
  static Digest of(std::initializer_list<std::string_view> pieces);

  operator std::string_view() const { return {bytes.data(), bytes.size()}; }
  std::string hex() const;
  bool operator==(const Digest&) const = default;
};

}  // namespace texc::stored
