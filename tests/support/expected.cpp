#include "support/expected.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "support/arrays.h"

namespace texc::test {
namespace {

bool near(double actual, double expected, double allowed) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected || (std::isfinite(expected) && std::abs(actual - expected) <= allowed);
}

/// A double does not hold every 64-bit integer, so integers are compared as bytes.
bool same_bytes(const Array& a, const Array& b, std::size_t i) {
  const std::size_t size = size_of(a.dtype());
  return std::memcmp(static_cast<const char*>(a.data()) + i * size,
                     static_cast<const char*>(b.data()) + i * size, size) == 0;
}

std::string type_of(const Array& array) {
  return fmt::format("{}[{}]", to_string(array.dtype()), fmt::join(array.shape(), ", "));
}

}  // namespace

Array make_array(DType dtype, const std::vector<std::int64_t>& shape, std::string_view elements) {
  Numbers numbers;
  std::istringstream words{std::string(elements)};
  for (std::string word; words >> word;) numbers.push_back(std::stod(word));
  if (numbers.size() == 1)
    numbers = Numbers(View(static_cast<void*>(nullptr), dtype, shape).size(), numbers[0]);
  return array_of(dtype, shape, numbers);
}

Tolerance rounding_of(DType dtype) {
  switch (dtype) {
    case Float16: return {4e-3, 4e-3};
    case BFloat16: return {3e-2, 3e-2};
    case Float32:
    case Complex64: return {1e-4, 1e-4};
    case Float64:
    case Complex128: return {1e-11, 1e-11};
    default: return {};
  }
}

::testing::AssertionResult arrays_agree(const Array& actual, const Array& expected,
                                        Tolerance tolerance) {
  if (type_of(actual) != type_of(expected)) {
    return ::testing::AssertionFailure()
           << "got " << type_of(actual) << ", not " << type_of(expected);
  }
  const bool complex = is_complex(actual.dtype());
  const bool exact = !complex && !is_float(actual.dtype());
  const Numbers got = numbers_in(actual);
  const Numbers wanted = numbers_in(expected);
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double magnitude = complex ? std::hypot(wanted[i], wanted[i ^ 1U]) : std::abs(wanted[i]);
    const double allowed = tolerance.relative * magnitude + tolerance.absolute;
    if (exact ? same_bytes(actual, expected, i) : near(got[i], wanted[i], allowed)) continue;
    return ::testing::AssertionFailure()
           << fmt::format("element {} of {} is {}, not {}", complex ? i / 2 : i, type_of(actual),
                          got[i], wanted[i]);
  }
  return ::testing::AssertionSuccess();
}

}  // namespace texc::test
