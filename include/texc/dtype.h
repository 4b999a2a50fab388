#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace texc {

/// The type of a tensor's elements. Each is also a name of its own, such as `texc::Float32`.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};
using enum DType;

/// The name that `.te` files use, such as "float32".
std::string_view to_string(DType dtype);
/// The type with this name, if there is one.
std::optional<DType> parse_dtype(std::string_view name);
/// Bytes per element.
std::size_t size_of(DType dtype);

/// The kinds of type. `Bool` is of none.
constexpr bool is_signed_integer(DType dtype) { return dtype >= Int8 && dtype <= Int64; }
constexpr bool is_unsigned_integer(DType dtype) { return dtype >= UInt8 && dtype <= UInt64; }
constexpr bool is_integer(DType dtype) { return dtype >= Int8 && dtype <= UInt64; }
constexpr bool is_float(DType dtype) { return dtype >= Float16 && dtype <= Float64; }
constexpr bool is_complex(DType dtype) { return dtype == Complex64 || dtype == Complex128; }

}  // namespace texc
