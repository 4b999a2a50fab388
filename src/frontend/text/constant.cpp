// constant W: float32[2, 2] = [1, 0, 0, 1]

#include "base/diagnostics.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"
#include "interpreter/scalar.h"
#include "ir/typing.h"

namespace texc::text {

void read_constant(Parser& parser, Symbols& symbols) {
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
