#include "conversions.h"

#include <nanobind/stl/string.h>

#include "texc/tensor.h"

namespace texc::python {
namespace {

bool is_numpy_scalar(nb::handle value) {
  return nb::isinstance(value, nb::module_::import_("numpy").attr("generic"));
}

SourceLocation caller() {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
    if (frame.attr("f_globals").attr("get")("__package__").equal(nb::str("texc"))) continue;
    const nb::object line = frame.attr("f_lineno");
    return {nb::str(frame.attr("f_code").attr("co_filename")).c_str(),
            line.is_none() ? 0 : nb::cast<int>(line), 1};
  }
  return {};
}

}  // namespace

std::string type_name_of(nb::handle value) { return nb::inst_name(value).c_str(); }

Expr to_expr(nb::handle value) {
  if (nb::isinstance<Expr>(value)) return nb::cast<Expr>(value);
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::float_>(value)) return PyFloat_AsDouble(value.ptr());
  if (nb::isinstance<nb::int_>(value)) {
    if (std::int64_t narrow = 0; nb::try_cast(value, narrow)) return narrow;
    if (std::uint64_t wide = 0; nb::try_cast(value, wide)) return wide;
    throw Error(std::string("the literal ") + nb::str(value).c_str() + " fits no integer type",
                "for a float, write it with a point");
  }
  if (is_numpy_scalar(value)) {
    const nb::object plain = value.attr("item")();
    if (!is_numpy_scalar(plain)) return to_expr(plain);
  }
  if (nb::isinstance<Tensor>(value) && nb::cast<const Tensor&>(value).rank() == 0)
    return nb::cast<const Tensor&>(value)();
  // A number of a `jit` function, which is traced again with the plain value.
  if (nb::hasattr(value.type(), "_pin")) value.attr("_pin")();

  std::string advice;
  if (nb::isinstance<Tensor>(value)) advice = "read an element, as in A[i, j]";
  if (PyComplex_Check(value.ptr())) advice = "give it a type, as in const(1j, \"complex64\")";
  if (nb::hasattr(value, "__dlpack__"))
    advice = "make the array an argument, or copy it into the program with texc.constant";
  throw Error("expected an expression or a number, but got " + type_name_of(value), advice);
}

Expr to_optional_expr(nb::handle value) { return value.is_none() ? Expr() : to_expr(value); }

std::vector<Expr> to_exprs(nb::handle values) {
  if (!nb::isinstance<nb::tuple>(values) && !nb::isinstance<nb::list>(values)) {
    return {to_expr(values)};
  }
  std::vector<Expr> exprs;
  for (const nb::handle value : values) exprs.push_back(to_expr(value));
  return exprs;
}

DType to_dtype(nb::handle value) {
  std::string name = nb::str(value).c_str();
  if (value.is_type()) name = nb::str(nb::module_::import_("numpy").attr("dtype")(value)).c_str();
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  throw Error("there is no type called " + name,
              "the types are bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32, "
              "float64, complex64 and complex128");
}

Sizes to_sizes(nb::handle sizes) {
  Sizes named;
  if (sizes.is_none()) return named;
  if (!nb::hasattr(sizes, "items")) {
    throw Error("sizes must be a dict, such as {\"n\": 8}, but is " + type_name_of(sizes));
  }
  for (const nb::handle item : sizes.attr("items")()) {
    const std::string name = nb::str(nb::object(item[0])).c_str();
    const nb::object value = item[1];
    if (nb::isinstance<nb::float_>(value) || !nb::try_cast(value, named[name])) {
      throw Error("the size " + name + " must be an integer, but is " + nb::repr(value).c_str());
    }
  }
  return named;
}

AtCaller::AtCaller() : scope(caller()) {}

}  // namespace texc::python
