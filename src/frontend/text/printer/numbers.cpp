#include "frontend/text/printer/numbers.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/half.h"
#include "interpreter/scalar.h"
#include "ir/typing.h"

namespace texc::text {
namespace {

std::string magnitude_of(const Expr& e, const Names& names) {
  const double value = std::abs(e->float_value());
  // A tensor may hide the name of a constant.
  if (std::isnan(value)) return names.taken("nan") ? "(0.0 / 0.0)" : "nan";
  if (std::isinf(value)) return names.taken("inf") ? "(1.0 / 0.0)" : "inf";
  const std::string digits = to_string(ir::make_float(e.dtype(), value));
  // A literal is read as a double. Rounding twice can miss the float whose shortest digits it has.
  double read = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), read);
  return round_to(e.dtype(), read) == value ? digits : to_string(Expr(value));
}

}  // namespace

std::string literal_for(const Expr& e, const Names& names) {
  if (is_float(e.dtype()))
    return (std::signbit(e->float_value()) ? "-" : "") + magnitude_of(e, names);
  const std::string word = to_string(e);
  return e.dtype() == Bool && names.taken(word) ? fmt::format("({} == 1)", e->value) : word;
}

bool is_listed(const Array& array) {
  // Tables of indices and small filters fit. Weights would bury the program.
  constexpr std::int64_t max_listed_elements = 256;
  return array.size() <= max_listed_elements && array.device() == Device::Cpu;
}

std::vector<std::string> numbers_in(const Array& array, const Names& names) {
  const DType part = ir::part_type(array.dtype());
  std::vector<std::string> numbers;
  for (std::int64_t i = 0; i < array.size() * (is_complex(array.dtype()) ? 2 : 1); ++i) {
    const std::int64_t bits = interpreter::load(part, array.data(), i).bits;
    numbers.push_back(
        literal_for(ir::make(ir::Op::Const, part == Bool ? Int64 : part, {}, bits), names));
  }
  return numbers;
}

}  // namespace texc::text
