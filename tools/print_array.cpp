#include "print_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/diagnostics.h"
#include "base/half.h"
#include "base/printable.h"

namespace texc::cli {
namespace {

/// As in NumPy: above this many elements, show this many at each end.
constexpr std::int64_t abridge_above = 1000;
constexpr std::int64_t shown_at_each_end = 3;

template <typename T>
std::string number(T value) {
  // The sign of a NaN means nothing, and differs between CPUs.
  return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

template <typename T>
std::string number(std::complex<T> z) {
  const std::string imaginary = number(z.imag());
  return fmt::format("{}{}{}j", number(z.real()), imaginary.starts_with('-') ? "" : "+", imaginary);
}

std::string half_number(DType dtype, std::uint16_t bits) {
  const double value = decode_half(dtype, bits);
  if (!std::isfinite(value) || (value == std::trunc(value) && std::abs(value) < 1e6))
    return number(value);
  for (int digits = 1;; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    if (encode_half(dtype, rounded) == bits) return number(rounded);
  }
}

std::string element(const Array& array, std::int64_t i) {
  switch (array.dtype()) {
    case Bool: return array.values<bool>()[i] ? "true" : "false";
    case Int8: return number(array.values<std::int8_t>()[i]);
    case Int16: return number(array.values<std::int16_t>()[i]);
    case Int32: return number(array.values<std::int32_t>()[i]);
    case Int64: return number(array.values<std::int64_t>()[i]);
    case UInt8: return number(array.values<std::uint8_t>()[i]);
    case UInt16: return number(array.values<std::uint16_t>()[i]);
    case UInt32: return number(array.values<std::uint32_t>()[i]);
    case UInt64: return number(array.values<std::uint64_t>()[i]);
    case Float16:
    case BFloat16: return half_number(array.dtype(), static_cast<std::uint16_t*>(array.data())[i]);
    case Float32: return number(array.values<float>()[i]);
    case Float64: return number(array.values<double>()[i]);
    case Complex64: return number(array.values<std::complex<float>>()[i]);
    case Complex128: return number(array.values<std::complex<double>>()[i]);
  }
  bug("an array has no such type");
}

class Printer {
 public:
  Printer(const Array& array, bool abridged)
      : array_(array), abridged_(abridged && array.size() > abridge_above) {}

  void print() const {
    // The first walk finds the width that lines up the columns.
    std::size_t width = 0;
    if (array_.shape().size() > 1) {
      walk(
          0, 0, [&](const std::string& text) { width = std::max(width, text.size()); },
          [](std::string_view) {});
    }
    walk(
        0, 0, [&](const std::string& text) { fmt::print("{:>{}}", text, width); },
        [](std::string_view text) { fmt::print("{}", text); });
  }

 private:
  template <typename OnNumber, typename OnPunctuation>
  void walk(std::size_t dimension, std::int64_t offset, const OnNumber& on_number,
            const OnPunctuation& on_punctuation) const {
    const std::size_t rank = array_.shape().size();
    if (dimension == rank) {
      on_number(element(array_, offset));
      return;
    }
    const std::size_t inner = rank - dimension - 1;
    const std::string separator =
        inner == 0 ? ", " : (inner == 1 ? ",\n" : ",\n\n") + std::string(dimension + 1, ' ');
    const std::int64_t extent = array_.shape()[dimension];
    on_punctuation("[");
    for (std::int64_t i = 0; i < extent; ++i) {
      if (i > 0) on_punctuation(separator);
      if (abridged_ && i == shown_at_each_end && extent > 2 * shown_at_each_end) {
        on_punctuation("..." + separator);
        i = extent - shown_at_each_end;
      }
      walk(dimension + 1, offset + i * array_.strides()[dimension], on_number, on_punctuation);
    }
    on_punctuation("]");
  }

  const Array& array_;
  bool abridged_;
};

}  // namespace

void print_array(std::string_view name, const Array& array, bool abridged) {
  const bool has_rows = array.shape().size() > 1 && array.size() > 0;
  fmt::print("{}: {}[{}] ={}", printable(name), to_string(array.dtype()),
             fmt::join(array.shape(), ", "), has_rows ? '\n' : ' ');
  if (array.size() == 0) {
    fmt::print("[]");
  } else {
    Printer(array, abridged).print();
  }
  fmt::print("\n");
}

}  // namespace texc::cli
