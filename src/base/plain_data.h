#pragma once

// Any struct of numbers, strings and standard containers as bytes. The encoding follows the
// declarations, so it cannot miss a field, and only the same build of texc may read it.

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "base/byte_count.h"
#include "base/bytes.h"
#include "base/diagnostics.h"
#include "base/fields.h"
#include "texc/view.h"

namespace texc {

template <typename T, template <typename...> typename Template>
inline constexpr bool is_a = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

class PlainWriter {
 public:
  /// An array is written as the position in `shared` of one with the very same memory, whatever its
  /// type, or else is added to `arrays`.
  explicit PlainWriter(std::span<const Array> shared = {}) : shared_(shared) {}

  template <typename T>
  void write(const T& value) {
    const auto write_all = [&](const auto&... parts) { (write(parts), ...); };
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      bytes.integer(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      write(std::bit_cast<std::int64_t>(static_cast<double>(value)));
    } else if constexpr (std::is_same_v<T, std::string>) {
      bytes.text(value);
    } else if constexpr (std::is_same_v<T, Array>) {
      write_array(value);
    } else if constexpr (is_a<T, std::function>) {
      ensure(!value, "a function cannot be stored");
    } else if constexpr (is_a<T, std::optional>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (is_a<T, std::variant>) {
      bytes.number(value.index());
      std::visit(write_all, value);
    } else if constexpr (std::ranges::range<T>) {
      bytes.list(value, write_all);
    } else if constexpr (is_a<T, std::pair>) {
      std::apply(write_all, value);
    } else {
      with_fields(value, write_all);
    }
  }

  ByteWriter bytes;
  std::vector<Array> arrays;

 private:
  void write_array(const Array& array) {
    const auto found = std::ranges::find_if(shared_, [&](const Array& other) {
      return other.data() == array.data() && byte_count(other) == byte_count(array);
    });
    const bool is_shared = found != shared_.end();
    write(is_shared);
    bytes.number(is_shared ? found - shared_.begin() : std::ssize(arrays));
    if (!is_shared) arrays.push_back(array);
  }

  std::span<const Array> shared_;
};

class PlainReader {
 public:
  explicit PlainReader(std::string_view bytes, std::span<const Array> arrays = {},
                       std::span<const Array> shared = {})
      : bytes_(bytes), arrays_(arrays), shared_(shared) {}

  template <typename T>
  T read() {
    if constexpr (std::is_same_v<T, Array>) {
      const std::span<const Array> arrays = read<bool>() ? shared_ : arrays_;
      return arrays[bytes_.index(arrays.size())];
    } else {
      T value{};
      fill(value);
      return value;
    }
  }

 private:
  template <typename T>
  void fill(T& value) {
    const auto fill_all = [&](auto&... parts) { (fill(parts), ...); };
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(bytes_.integer());
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(std::bit_cast<double>(bytes_.integer()));
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = bytes_.text();
    } else if constexpr (is_a<T, std::function>) {
      value = nullptr;
    } else if constexpr (is_a<T, std::optional>) {
      if (read<bool>()) value = read<typename T::value_type>();
    } else if constexpr (is_a<T, std::variant>) {
      fill_variant(value, bytes_.number());
    } else if constexpr (is_a<T, std::vector>) {
      for (std::size_t i = bytes_.count(); i > 0; --i) {
        value.push_back(read<typename T::value_type>());
      }
    } else if constexpr (std::ranges::range<T>) {
      bytes_.count();
      for (auto& item : value) fill(item);
    } else if constexpr (is_a<T, std::pair>) {
      std::apply(fill_all, value);
    } else {
      with_fields(value, fill_all);
    }
  }

  template <typename... Kinds>
  void fill_variant(std::variant<Kinds...>& value, std::size_t kind) {
    ((kind-- == 0 ? void(value = read<Kinds>()) : void()), ...);
  }

  ByteReader bytes_;
  std::span<const Array> arrays_;
  std::span<const Array> shared_;
};

/// The bytes of values that hold no arrays.
template <typename... Values>
std::string plain_bytes(const Values&... values) {
  PlainWriter writer;
  (writer.write(values), ...);
  return writer.bytes.take();
}

}  // namespace texc
