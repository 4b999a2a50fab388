#include "driver/stored/record.h"

#include <bit>

#include "base/byte_count.h"
#include "base/diagnostics.h"
#include "base/memory_units.h"

namespace texc::stored {
namespace {

static_assert(std::endian::native == std::endian::little, "stored data is little-endian");

/// Reads arrays into one block, so that a model's weights share huge pages as they did before.
std::vector<Array> read_arrays(ByteReader& head, Source& source) {
  std::vector<View> unplaced;
  std::uint64_t stored_bytes = 0;
  std::int64_t block_bytes = 0;
  for (std::size_t i = head.count(); i > 0; --i) {
    const DType dtype = read_dtype(head);
    std::vector<std::int64_t> shape(head.index(max_rank + 1));
    for (std::int64_t& extent : shape) extent = head.integer();
    const View& view = unplaced.emplace_back(static_cast<void*>(nullptr), dtype, shape);
    source.expect(stored_bytes += byte_count(view));
    block_bytes += room_for(view);
  }

  const auto block = std::make_shared<const Array>(Array(UInt8, {block_bytes}));
  auto* next = static_cast<char*>(block->data());
  std::vector<Array> arrays;
  for (const View& view : unplaced) {
    source.read(next, byte_count(view));
    arrays.emplace_back(View(next, view.dtype(), view.shape()), block);
    next += room_for(view);
  }
  return arrays;
}

}  // namespace

Source::Source(std::string_view bytes)
    : Source(bytes.size(), [bytes](char* memory, std::size_t count) mutable {
        bytes.remove_prefix(bytes.copy(memory, count));
      }) {}

void Source::expect(std::uint64_t bytes) const {
  if (bytes > remaining_) fail("it ends too soon");
}

void Source::expect_end() const {
  if (remaining_ > 0) fail("it goes on past its end");
}

void Source::read(void* memory, std::size_t bytes) {
  expect(bytes);
  remaining_ -= bytes;
  next_(static_cast<char*>(memory), bytes);
}

Digest Source::digest() {
  Digest digest{};
  read(digest.bytes.data(), digest.bytes.size());
  return digest;
}

void Record::write(const Sink& sink) const {
  ByteWriter out;
  out.text(bytes);
  out.list(arrays, [&](const Array& array) {
    out.text(to_string(array.dtype()));
    out.list(array.shape(), [&](std::int64_t extent) { out.integer(extent); });
  });
  const std::string head = out.take();
  const std::uint64_t length = head.size();
  sink({reinterpret_cast<const char*>(&length), sizeof length});
  sink(head);
  for (const Array& array : arrays) sink(bytes_of(array));
}

Record Record::read(Source& source) {
  std::uint64_t length = 0;
  source.read(&length, sizeof length);
  source.expect(length);
  std::string head(length, '\0');
  source.read(head.data(), length);

  ByteReader in(head);
  Record record{std::string(in.text()), read_arrays(in, source)};
  in.expect_end();
  return record;
}

Digest Record::digest() const {
  return Digest::of([&](const Sink& sink) { write(sink); });
}

std::uint64_t Record::size() const {
  std::uint64_t total = 0;
  write([&](std::string_view piece) { total += piece.size(); });
  return total;
}

std::string_view bytes_of(const View& dense) {
  return {static_cast<const char*>(dense.data()), byte_count(dense)};
}

std::int64_t room_for(const View& dense) {
  return static_cast<std::int64_t>(padded_to(cache_line, byte_count(dense)));
}

DType read_dtype(ByteReader& in) {
  const std::optional<DType> dtype = parse_dtype(in.text());
  if (!dtype) fail("it has an unknown type");
  return *dtype;
}

}  // namespace texc::stored
