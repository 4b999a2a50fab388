#include "readers/mutations.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstring>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <vector>

#include "base/bytes.h"
#include "frontend/onnx/format/wire.h"

namespace texc::test {
namespace {

/// Parts of one string.
using Pieces = std::vector<std::string_view>;

template <typename Items>
const auto& any_of(const Items& items, std::mt19937& random) {
  return items[random() % items.size()];
}

/// Small, or next to a power of two at which something may overflow.
std::int64_t awkward_number(std::mt19937& random) {
  if (random() % 3 != 0) return static_cast<std::int64_t>(random() % 12) - 3;
  constexpr std::array powers{4, 7, 8, 12, 16, 20, 31, 32, 40, 47, 56, 62, 63};
  const std::uint64_t near = (std::uint64_t{1} << any_of(powers, random)) + random() % 3 - 1;
  return static_cast<std::int64_t>(random() % 4 == 0 ? -near : near);
}

std::string bytes_of(std::int64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string replaced(std::string_view whole, std::string_view piece, std::string_view with) {
  return std::string(whole).replace(piece.data() - whole.data(), piece.size(), with);
}

/// The longest runs of characters that `belongs` accepts.
template <typename Predicate>
Pieces runs_in(std::string_view text, Predicate belongs) {
  Pieces runs;
  for (const auto* end = text.begin(); end != text.end();) {
    const auto* start = std::find_if(end, text.end(), belongs);
    end = std::find_if_not(start, text.end(), belongs);
    if (start != end) runs.emplace_back(start, end);
  }
  return runs;
}

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

struct Field {
  std::string_view whole;
  std::uint32_t number;
  bool is_integer;
  std::optional<std::string_view> bytes = std::nullopt;
};

/// None, unless all of it reads as a message.
std::vector<Field> fields_of(std::string_view message) try {
  std::vector<Field> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
    Field field{{}, reader.tag(), reader.wire_type() == protozero::pbf_wire_type::varint};
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      reader.skip();
    }
    field.whole = {start, reader.data().data()};
    fields.push_back(field);
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

/// All fields, at any depth, with the same number as `like`, whose values may take its place.
void find_alike(std::string_view message, const Field& like, Pieces& found) {
  for (const Field& field : fields_of(message)) {
    if (!field.bytes) continue;
    if (field.number <= 2 ? like.number <= 2 : field.number == like.number) {
      found.push_back(*field.bytes);
    }
    find_alike(*field.bytes, like, found);
  }
}

std::string mutate_within(std::string_view message, std::string_view model, std::mt19937& random) {
  const std::vector<Field> fields = fields_of(message);
  if (fields.empty()) return std::string(message);
  // By its size, as most of a model is one field.
  const char* spot = &any_of(message, random);
  const Field& field =
      random() % 2 == 0 && message.size() < model.size()
          ? any_of(fields, random)
          : *std::ranges::find_if(fields, [&](const Field& f) { return spot < f.whole.end(); });

  onnx_io::FieldWriter out;
  if (const auto choice = random() % 24; choice < 2) {
    return replaced(message, field.whole,
                    choice == 0 ? "" : std::string(field.whole).append(field.whole));
  }
  if (field.is_integer || !field.bytes) {
    out.integer(field.number, awkward_number(random));
  } else if (!std::ranges::all_of(*field.bytes, is_in_word) && !fields_of(*field.bytes).empty()) {
    out.bytes(field.number, mutate_within(*field.bytes, model, random));
  } else if (constexpr std::size_t width = sizeof(std::int64_t);
             !field.bytes->empty() && field.bytes->size() % width == 0 && random() % 4 != 0) {
    // Raw integers, as of a shape.
    const std::string_view element =
        field.bytes->substr(random() % field.bytes->size() / width * width, width);
    out.bytes(field.number, replaced(*field.bytes, element, bytes_of(awkward_number(random))));
  } else {
    Pieces others{*field.bytes};
    find_alike(model, field, others);
    out.bytes(field.number, any_of(others, random));
  }
  return replaced(message, field.whole, out.message());
}

}  // namespace

std::string mutate_words(std::string_view text, std::mt19937& random) {
  const Pieces words = runs_in(text, is_in_word);
  if (words.empty()) return std::string(text);
  if (random() % 5 == 0) {
    const Pieces lines = runs_in(text, [](char c) { return c != '\n'; });
    const std::string_view line = any_of(lines, random);
    return replaced(
        text, line,
        random() % 2 == 0 ? "" : std::string(line) + "\n" + std::string(any_of(lines, random)));
  }
  const std::string_view word = any_of(words, random);
  const bool is_number = std::isdigit(static_cast<unsigned char>(word.front())) != 0;
  return is_number || random() % 4 == 0
             ? replaced(text, word, std::to_string(awkward_number(random)))
             : replaced(text, word, any_of(words, random));
}

std::string mutate_npy_header(std::string_view file, std::mt19937& random) {
  constexpr std::size_t length_at = 8;
  constexpr std::size_t start = 10;
  const std::size_t end = file.find('\n', start);
  if (end == std::string_view::npos) return std::string(file);
  const std::string header = mutate_words(file.substr(start, end - start), random) + "\n";
  return std::string(file.substr(0, length_at)) + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header + std::string(file.substr(end + 1));
}

std::string mutate_safetensors_header(std::string_view file, std::mt19937& random) {
  constexpr std::size_t start = sizeof(std::int64_t);
  const std::size_t end = file.find("}}", start);
  if (end == std::string_view::npos) return std::string(file);
  const std::string header = mutate_words(file.substr(start, end - start), random);
  std::int64_t length = 0;
  std::memcpy(&length, file.data(), start);
  length = (length & 0xFFFF) + std::ssize(header) - static_cast<std::int64_t>(end - start);
  return bytes_of(length) + header + std::string(file.substr(end));
}

std::string mutate_in_place(std::string_view file, std::mt19937& random) {
  if (file.empty()) return {};
  const std::string_view place = file.substr(random() % file.size(), 1U << random() % 4);
  return replaced(file, place, bytes_of(awkward_number(random)).substr(0, place.size()));
}

std::string mutate_fields(std::string_view message, std::mt19937& random) {
  return mutate_within(message, message, random);
}

std::string mutate_saved_program(std::string_view bytes, std::mt19937& random) {
  Pieces words;    // Each with the byte that holds its length.
  Pieces numbers;  // All other bytes.
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t length = static_cast<unsigned char>(bytes[at]);
    const std::string_view text = bytes.substr(at + 1, length);
    const bool is_word =
        length > 0 && std::ranges::all_of(text, [](unsigned char c) { return std::isprint(c); });
    at +=
        (is_word ? words : numbers).emplace_back(bytes.substr(at, is_word ? length + 1 : 1)).size();
  }
  if (words.empty() || numbers.empty()) return std::string(bytes);
  if (random() % 2 == 0) return replaced(bytes, any_of(words, random), any_of(words, random));
  ByteWriter number;
  number.integer(awkward_number(random));
  return replaced(bytes, any_of(numbers, random), number.take());
}

}  // namespace texc::test
