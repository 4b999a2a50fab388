#include "operands.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "conversions.h"
#include "texc/elementwise.h"
#include "texc/maths.h"
#include "texc/sizes.h"

namespace texc::python {
namespace {

bool is_tensor(nb::handle operand) { return nb::isinstance<Tensor>(operand); }
bool is_expr(nb::handle operand) { return nb::isinstance<Expr>(operand); }

/// python/texc/_numbers.py has the numbers that a `jit` function's kernel is given at each call.
nb::object numbers() { return nb::module_::import_("texc._numbers"); }

bool is_plain(nb::handle operand) {
  return is_tensor(operand) || is_expr(operand) || nb::isinstance<nb::int_>(operand) ||
         nb::isinstance<nb::float_>(operand);
}

Expr complex_like(nb::handle number, const std::vector<Tensor>& tensors) {
  const bool is_wide = std::ranges::any_of(tensors, [](const Tensor& tensor) {
    return tensor.dtype() == Float64 || tensor.dtype() == Complex128;
  });
  const DType part = is_wide ? Float64 : Float32;
  return complex(constant(PyComplex_RealAsDouble(number.ptr()), part),
                 constant(PyComplex_ImagAsDouble(number.ptr()), part));
}

Expr on_scalars(const Operation& operation, const std::vector<nb::handle>& operands) {
  std::vector<Expr> scalars;
  for (const nb::handle operand : operands) scalars.push_back(to_expr(operand));
  return operation.function(scalars);
}

Tensor on_tensors(const Operation& operation, const std::vector<nb::handle>& operands) {
  std::vector<Tensor> tensors;
  for (const nb::handle operand : operands) {
    if (is_tensor(operand)) tensors.push_back(nb::cast<Tensor>(operand));
  }
  std::vector<Expr> given;  // Empty where an element goes.
  for (const nb::handle operand : operands) {
    given.push_back(is_tensor(operand)                    ? Expr()
                    : PyComplex_Check(operand.ptr()) != 0 ? complex_like(operand, tensors)
                                                          : to_expr(operand));
  }
  const auto element = [&](const std::vector<Expr>& elements) {
    auto next = elements.begin();
    for (Expr& operand : given) {
      if (!operand.defined()) operand = *next++;
    }
    return operation.function(given);
  };
  const AtCaller located;
  return elementwise(tensors, element, operation.name);
}

nb::object on_typed(const Operation& operation, const std::vector<nb::handle>& operands) {
  if (std::ranges::none_of(operands, is_tensor)) return nb::cast(on_scalars(operation, operands));
  try {
    return nb::cast(on_tensors(operation, operands));
  } catch (const Error&) {
    // An expression may use the axes of a stage that is being defined. A tensor without dimensions
    // then stands for its element, and any other is a mistake that `to_expr` explains.
    if (std::ranges::none_of(operands, is_open_expr)) throw;
    return nb::cast(on_scalars(operation, operands));
  }
}

}  // namespace

bool is_open_expr(nb::handle operand) {
  return is_expr(operand) && has_free_axes(nb::cast<Expr>(operand));
}

nb::object evaluate(const Operation& operation, const std::vector<nb::handle>& operands) {
  if (std::ranges::all_of(operands, is_plain)) return on_typed(operation, operands);
  nb::list given;
  for (const nb::handle operand : operands) given.append(operand);
  const nb::object typed = numbers().attr("typed")(operation.name, given, operation.first_value);
  std::vector<nb::handle> items;
  for (const nb::handle item : typed) items.push_back(item);
  return on_typed(operation, items);
}

void demand_value(const Expr& e) { numbers().attr("demand_value")(e); }

}  // namespace texc::python
