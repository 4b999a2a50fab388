#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "driver/stored/digest.h"
#include "texc/view.h"

namespace texc::stored {

/// A known number of bytes to read. Asking for more is an `Error`.
class Source {
 public:
  /// `next` fills memory with the next bytes, or throws.
  Source(std::uint64_t size, std::function<void(char* memory, std::size_t bytes)> next)
      : remaining_(size), next_(std::move(next)) {}
  explicit Source(std::string_view bytes);

  /// Throws unless this many remain.
  void expect(std::uint64_t bytes) const;
  void expect_end() const;
  void read(void* memory, std::size_t bytes);
  Digest digest();

 private:
  std::uint64_t remaining_;
  std::function<void(char*, std::size_t)> next_;
};

/// An encoded program, or its encoded code. The arrays that the bytes refer to are shared rather
/// than copied into them, since they may be a model's weights.
struct Record {
  std::string bytes;
  std::vector<Array> arrays;

  void write(const Sink& sink) const;
  static Record read(Source& source);

  /// Of what `write` gives.
  Digest digest() const;
  std::uint64_t size() const;
};

std::string_view bytes_of(const View& dense);
/// How many bytes it takes where each array starts on a cache line.
std::int64_t room_for(const View& dense);

/// A type by its name.
DType read_dtype(ByteReader& in);

}  // namespace texc::stored
