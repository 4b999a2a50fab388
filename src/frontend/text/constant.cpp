// constant W: float32[2, 2] = [1, 0, 0, 1]
// constant W: float32[2, 2] = load("weights.safetensors", "layer.weight")

#include <fmt/format.h>

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/file_beside.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"
#include "interpreter/scalar.h"
#include "ir/typing.h"
#include "texc/array_files.h"

namespace texc::text {

namespace {

Array read_load(Parser& parser, ArrayLoader& arrays, std::string_view name, DType dtype,
                const std::vector<std::int64_t>& shape) {
  const Source& source = parser.source();
  parser.expect("(", "and the name of a file");
  const std::string_view file = parser.string("the name of a file, in quotes");
  const std::string_view member =
      parser.accept(",") ? parser.string("the name of an array, in quotes") : name;
  parser.expect(")", "after the file and the array");
  const Array data = source.blame(file, [&] {
    return arrays.load(file_beside(source.filename(), std::string(file),
                                   fmt::format("the file {}", file), "program"),
                       std::string(member));
  });
  if (data.dtype() != dtype || !std::ranges::equal(data.shape(), shape)) {
    source.fail(name, fmt::format("{} is {}[{}], but {} holds {}[{}]", name, to_string(dtype),
                                  fmt::join(shape, ", "), file, to_string(data.dtype()),
                                  fmt::join(data.shape(), ", ")));
  }
  return data;
}

}  // namespace

void read_constant(Parser& parser, Symbols& symbols, ArrayLoader& arrays) {
  const Source& source = parser.source();
  Evaluator evaluator(symbols);
  const std::string_view name = parser.name("the name of the constant");
  parser.expect(":", "and a type, as in W: float32[2]");
  const DType dtype = dtype_named(parser.name("a type, such as float32"), source);
  std::vector<std::int64_t> shape;
  // A double cannot overflow, and is exact for as many numbers as a text can hold.
  double wanted = is_complex(dtype) ? 2 : 1;
  for (const Syntax& syntax : parser.indices("and a shape, which is [] for a scalar")) {
    const Expr extent = evaluator.value(syntax);
    shape.push_back(is_integer(extent.dtype()) ? to_integer(extent).value_or(-1) : -1);
    if (shape.back() < 0) {
      source.fail(start_of(syntax), "an extent of a constant must be a number, and not negative");
    }
    wanted *= static_cast<double>(shape.back());
  }
  parser.expect("=", "and the elements, as in [1, 2]");
  if (parser.accept("load"))
    return symbols.define(
        name, constant(read_load(parser, arrays, name, dtype, shape), std::string(name)));
  const std::vector<Syntax> numbers = parser.indices("to list the elements");
  if (static_cast<double>(numbers.size()) != wanted) {
    source.fail(name,
                fmt::format("{} needs {} numbers, but is given {}", name, wanted, numbers.size()),
                is_complex(dtype) ? "give the real and the imaginary part of each element"
                                  : "give them in one list, row by row");
  }

  Array data(dtype, shape);
  const DType part = ir::part_type(dtype);
  std::int64_t offset = 0;
  for (const Syntax& syntax : numbers) {
    const Expr value = evaluator.value(syntax);
    const Expr number = source.blame(start_of(syntax), [&] { return constant(value, part); });
    interpreter::store(part, data.data(), offset++, {number->value});
  }
  symbols.define(name, constant(std::move(data), std::string(name)));
}

}  // namespace texc::text
