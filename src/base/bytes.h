#pragma once

// Numbers and text as bytes, the same on every machine.

#include <cstdint>
#include <string>
#include <string_view>

namespace texc {

class ByteWriter {
 public:
  /// LEB128: seven bits a byte, the lowest first. The top bit says that more follow.
  void number(std::uint64_t value);
  /// As a number, with 0, -1, 1, -2 as 0, 1, 2, 3.
  void integer(std::int64_t value);
  /// Its length, then its bytes.
  void text(std::string_view value);

  /// Its length, then what `write` makes of each item.
  template <typename Items, typename Write>
  void list(const Items& items, Write write) {
    number(std::size(items));
    for (const auto& item : items) write(item);
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Reads what a `ByteWriter` wrote. Bytes that it cannot have written are an `Error`.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number();
  std::int64_t integer();
  std::string_view text();
  /// A number below `limit`.
  std::size_t index(std::size_t limit);
  /// The length of a list. Each item takes a byte or more, so it is safe to allocate for.
  std::size_t count();

  /// Throws unless all has been read.
  void expect_end() const;

 private:
  std::string_view rest_;
};

}  // namespace texc
