#include "frontend/arrays/npy_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <set>

namespace texc {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::string_view blanks = " \t\r\n";
/// NumPy starts the elements at a multiple of this.
constexpr std::size_t alignment = 64;
/// The header of any array that texc can hold is under a thousand bytes.
constexpr std::size_t max_header_bytes = 1 << 20;

/// The type's code without its byte order, such as "f4".
std::string type_code(DType dtype) {
  char kind = 'b';
  if (is_integer(dtype)) kind = is_signed_integer(dtype) ? 'i' : 'u';
  if (is_float(dtype)) kind = dtype == BFloat16 ? 'V' : 'f';
  if (is_complex(dtype)) kind = 'c';
  return fmt::format("{}{}", kind, size_of(dtype));
}

/// `text` cut short and without control characters, for a message.
std::string quoted(std::string_view text) {
  std::string shown(text.substr(0, 20));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + "'";
}

class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, const InputFile& file) : rest_(text), file_(file) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    list("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        element_type();
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order && !accept("False")) refuse("expected True or False");
      } else if (key == "shape") {
        expect("(");
        list(")", [&] { header_.shape.push_back(extent()); });
      } else {
        refuse("it has the unknown key " + quoted(key));
      }
      if (!keys.insert(key).second) refuse(fmt::format("it has {} twice", quoted(key)));
    });
    if (rest_.find_first_not_of(blanks) != std::string_view::npos) refuse("text follows its end");
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!keys.contains(key)) refuse("it lacks " + quoted(key));
    }
    return header_;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    file_.fail(fmt::format("the .npy header is damaged: {}", reason),
               "write the file again with numpy.save");
  }

  bool accept(std::string_view text) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) refuse("expected " + quoted(text));
  }

  template <typename Item>
  void list(std::string_view closer, Item item) {
    while (!accept(closer)) {
      item();
      if (accept(closer)) return;
      expect(",");
    }
  }

  std::string_view string() {
    const bool single = accept("'");
    if (!single && !accept("\"")) refuse("expected a string");
    const std::size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) refuse("a string is never closed");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::int64_t extent() {
    std::int64_t value = 0;
    const auto [end, problem] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (problem != std::errc() || value < 0) refuse("an extent is not a number from 0 to 2^63");
    rest_.remove_prefix(end - rest_.begin());
    accept("L");  // Python 2 marks long integers.
    return value;
  }

  void element_type() {
    if (accept("[")) {
      file_.fail("the file holds a structured array", "save each field as an array of its own");
    }
    const std::string_view description = string();
    const bool has_order = description.find_first_of("<>|=") == 0;
    header_.swapped = description.starts_with(native_order == '<' ? '>' : '<');
    for (int i = 0; i <= static_cast<int>(Complex128); ++i) {
      header_.dtype = static_cast<DType>(i);
      if (type_code(header_.dtype) == description.substr(has_order ? 1 : 0)) return;
      // The format allows whatever numpy.dtype takes, and some other writers use its names.
      if (to_string(header_.dtype) == description) return;
    }
    file_.fail(fmt::format("the file holds elements of the type {}, which texc does not have",
                           quoted(description)),
               "convert them before saving, as in array.astype(numpy.float32)");
  }

  std::string_view rest_;
  const InputFile& file_;
  NpyHeader header_;
};

std::string read_header_bytes(InputFile& file, std::size_t count) {
  std::string bytes(count, '\0');
  if (file.read(bytes.data(), count) < count) {
    file.fail("the file is truncated: it ends within the .npy header", "save or copy it again");
  }
  return bytes;
}

void read_magic(InputFile& file) {
  std::string start(magic.size(), '\0');
  start.resize(file.read(start.data(), start.size()));
  if (start.empty()) file.fail("the file is empty", "write it with numpy.save");
  if (start.starts_with("PK\3\4")) {
    file.fail("this is a zip archive, such as a .npz file, not a .npy file",
              "give it a name that ends in .npz");
  }
  if (!magic.starts_with(start)) file.fail("this is not a .npy file", "write it with numpy.save");
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  read_magic(file);
  const std::string version = read_header_bytes(file, 2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    file.fail(fmt::format("the file has version {}.{} of the .npy format", std::uint8_t(version[0]),
                          std::uint8_t(version[1])),
              "texc reads versions 1.0, 2.0 and 3.0");
  }
  const std::string digits = read_header_bytes(file, version[0] == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t i = digits.size(); i-- > 0;) length = length * 256 + std::uint8_t(digits[i]);
  if (length > max_header_bytes) {
    file.fail(fmt::format("the .npy header is damaged: it claims {} bytes", length),
              "write the file again with numpy.save");
  }
  return DictionaryParser(read_header_bytes(file, length), file).parse();
}

std::string npy_header_for(const View& data) {
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(data.dtype()) == 1 ? '|' : native_order, type_code(data.dtype()),
                  fmt::join(data.shape(), ", "), data.shape().size() == 1 ? "," : "");
  const std::size_t preamble = magic.size() + 4;
  text.append(alignment - 1 - (preamble + text.size()) % alignment, ' ');
  text += '\n';
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                               static_cast<char>(text.size() / 256)};
  return std::string(magic).append(version_and_length.data(), version_and_length.size()) + text;
}

}  // namespace texc
