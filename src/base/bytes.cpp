#include "base/bytes.h"

#include "base/diagnostics.h"

namespace texc {
namespace {

constexpr unsigned more = 0x80;

}  // namespace

void ByteWriter::number(std::uint64_t value) {
  for (; value >= more; value /= more) bytes_ += static_cast<char>(value % more + more);
  bytes_ += static_cast<char>(value);
}

void ByteWriter::integer(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  number(value < 0 ? ~bits * 2 + 1 : bits * 2);
}

void ByteWriter::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
}

std::uint64_t ByteReader::number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    if (rest_.empty()) fail("it ends too soon");
    const std::uint64_t byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    value |= (byte % more) << shift;
    if (byte < more) return value;
  }
  fail("a number is too long");
}

std::int64_t ByteReader::integer() {
  const std::uint64_t value = number();
  return static_cast<std::int64_t>(value % 2 == 0 ? value / 2 : ~(value / 2));
}

std::string_view ByteReader::text() {
  const std::size_t length = count();
  const std::string_view value = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return value;
}

std::size_t ByteReader::index(std::size_t limit) {
  const std::uint64_t value = number();
  if (value >= limit) fail("it refers to item {} of {}", value, limit);
  return value;
}

std::size_t ByteReader::count() {
  const std::uint64_t value = number();
  if (value > rest_.size()) fail("it ends too soon");
  return value;
}

void ByteReader::expect_end() const {
  if (!rest_.empty()) fail("it goes on past its end");
}

}  // namespace texc
