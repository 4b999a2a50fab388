#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>

#include "conversions.h"
#include "texc/maths.h"
#include "texc/reduce.h"

namespace texc::python {
namespace {

using namespace nb::literals;

template <typename... Operands>
struct Named {
  const char* name;
  Expr (*function)(const Operands&...);
};
using Unary = Named<Expr>;
using Binary = Named<Expr, Expr>;

constexpr auto unary_functions = std::to_array<Unary>({
    {"abs", abs},     {"sign", sign},       {"isnan", isnan}, {"isinf", isinf},
    {"floor", floor}, {"ceil", ceil},       {"round", round}, {"isfinite", isfinite},
    {"trunc", trunc}, {"sqrt", sqrt},       {"rsqrt", rsqrt}, {"exp", exp},
    {"exp2", exp2},   {"expm1", expm1},     {"log", log},     {"log2", log2},
    {"log10", log10}, {"log1p", log1p},     {"sin", sin},     {"cos", cos},
    {"tan", tan},     {"asin", asin},       {"acos", acos},   {"atan", atan},
    {"sinh", sinh},   {"cosh", cosh},       {"tanh", tanh},   {"erf", erf},
    {"real", real},   {"sigmoid", sigmoid}, {"imag", imag},   {"conj", conj},
});

constexpr auto binary_functions = std::to_array<Binary>({
    {"minimum", minimum},
    {"maximum", maximum},
    {"atan2", atan2},
    {"fmod", fmod},
    {"pow", pow},
    {"power", pow},
    {"complex", complex},
    {"floordiv", floordiv},
    {"floormod", &texc::operator%},
    {"indexdiv", floordiv},
    {"indexmod", &texc::operator%},
});

// Python's `and`, `or` and `not` cannot be overloaded, so on bools `&`, `|` and `~` stand for them,
// and guard their right sides as they do.
Expr both(const Expr& a, const Expr& b) {
  return a.dtype() == Bool && b.dtype() == Bool ? a && b : a & b;
}
Expr either(const Expr& a, const Expr& b) {
  return a.dtype() == Bool && b.dtype() == Bool ? a || b : a | b;
}
Expr inverse(const Expr& x) { return x.dtype() == Bool ? !x : ~x; }

/// Each is bound as `__name__` and as `__rname__`.
constexpr auto arithmetic = std::to_array<Binary>({
    {"add", &texc::operator+},
    {"sub", &texc::operator-},
    {"mul", &texc::operator*},
    {"truediv", &texc::operator/},
    {"floordiv", floordiv},
    {"mod", &texc::operator%},
    {"pow", pow},
    {"and", both},
    {"or", either},
    {"xor", &texc::operator^},
    {"lshift", &texc::operator<<},
    {"rshift", &texc::operator>>},
});

constexpr auto comparisons = std::to_array<Binary>({
    {"__ne__", &texc::operator!=},
    {"__lt__", (&texc::operator<)},
    {"__le__", &texc::operator<=},
    {"__gt__", (&texc::operator>)},
    {"__ge__", &texc::operator>=},
});

/// `n == n`. It alone has a truth value, so that shapes compare and a `var` can be a dict's key.
struct Identity : Expr {};

nb::object equality(const Expr& a, nb::handle other) {
  const Expr b = to_expr(other);
  return a.same_as(b) && is_integer(a.dtype()) ? nb::cast(Identity{a == b}) : nb::cast(a == b);
}

[[noreturn]] void refuse_as_bool(const Expr& e) {
  throw Error("the expression " + to_string(e) +
                  " is not a Python bool: its value is known only "
                  "when the kernel runs",
              "for `if`, write select(condition, a, b); for `and`, `or` and `not`, write &, | and "
              "~; for Python's min and max, write minimum and maximum");
}

[[noreturn]] void refuse_as_number(const Expr& e) {
  throw Error("the expression " + to_string(e) +
                  " is not a Python number: its value is known "
                  "only when the kernel runs",
              "for a loop over range(), reduce over a reduce_axis; to convert, write "
              "astype(dtype); for the functions of `math`, use texc's");
}

void bind_expr_class(nb::module_& module) {
  nb::class_<Expr> expr(module, "Expr", "A scalar expression, which Python's operators combine.");
  expr.def_prop_ro("dtype", [](const Expr& e) { return to_string(e.dtype()); })
      .def(
          "astype", [](const Expr& e, nb::handle to) { return cast(e, to_dtype(to)); }, "dtype"_a)
      .def("same_as", &Expr::same_as, "other"_a, "Whether both are the same expression.")
      .def("__repr__", [](const Expr& e) { return to_string(e); })
      .def("__eq__", equality, nb::is_operator())
      .def("__hash__", [](const Expr& e) { return std::hash<const void*>()(e.operator->()); })
      .def("__neg__", [](const Expr& e) { return -e; })
      .def("__pos__", [](const Expr& e) { return e; })
      .def("__abs__", [](const Expr& e) { return abs(e); })
      .def("__invert__", inverse)
      .def("__bool__", refuse_as_bool)
      .def("__index__", refuse_as_number);
  // NumPy's scalars then leave `np.float32(2) * e` to this class.
  expr.attr("__array_ufunc__") = nb::none();
  for (const auto& [name, function] : arithmetic) {
    const auto f = function;
    expr.def((std::string("__") + name + "__").c_str(),
             [f](const Expr& a, nb::handle b) { return f(a, to_expr(b)); });
    expr.def((std::string("__r") + name + "__").c_str(),
             [f](const Expr& b, nb::handle a) { return f(to_expr(a), b); });
  }
  for (const Binary& op : comparisons) {
    expr.def(
        op.name, [op](const Expr& a, nb::handle b) { return op.function(a, to_expr(b)); },
        nb::is_operator());
  }

  nb::class_<Identity, Expr>(module, "_Identity").def("__bool__", [](nb::handle) { return true; });
  nb::class_<Axis, Expr>(module, "Axis", "A variable with its range, `lo <= axis < hi`.")
      .def_prop_ro("lo", &Axis::lo, nb::rv_policy::copy)
      .def_prop_ro("hi", &Axis::hi, nb::rv_policy::copy)
      .def_prop_ro("var", [](const Axis& axis) -> Expr { return axis; });
}

}  // namespace

void bind_expressions(nb::module_& module) {
  bind_expr_class(module);
  for (const Unary& f : unary_functions) {
    module.def(f.name, [f](nb::handle x) { return f.function(to_expr(x)); }, "x"_a);
  }
  for (const Binary& f : binary_functions) {
    module.def(
        f.name, [f](nb::handle a, nb::handle b) { return f.function(to_expr(a), to_expr(b)); },
        "a"_a, "b"_a);
  }
  for (const char* name : {"select", "Select", "if_then_else"}) {
    module.def(
        name,
        [](nb::handle condition, nb::handle a, nb::handle b) {
          return select(to_expr(condition), to_expr(a), to_expr(b));
        },
        "condition"_a, "true_value"_a, "false_value"_a,
        "Only the chosen side is evaluated: the other may read out of range.");
  }
  module.def(
      "clamp",
      [](nb::handle x, nb::handle low, nb::handle high) {
        return clamp(to_expr(x), to_expr(low), to_expr(high));
      },
      "x"_a, "low"_a, "high"_a);
  module.def(
      "cast", [](nb::handle x, nb::handle dtype) { return cast(to_expr(x), to_dtype(dtype)); },
      "x"_a, "dtype"_a);
  module.def(
      "min_value", [](nb::handle dtype) { return min_value(to_dtype(dtype)); }, "dtype"_a,
      "The least value of a type; minus infinity for floats.");
  module.def(
      "max_value", [](nb::handle dtype) { return max_value(to_dtype(dtype)); }, "dtype"_a,
      "The greatest value of a type; infinity for floats.");

  module.def("_expr", to_expr, "value"_a.none());
  module.def("_dtype", [](nb::handle dtype) { return to_string(to_dtype(dtype)); });
  module.def("_const",
             [](nb::handle x, nb::handle to) { return constant(to_expr(x), to_dtype(to)); });
  module.def("_var", var);
  module.def("_axis", [](nb::handle extent, std::string name) {
    return axis(to_expr(extent), std::move(name));
  });
  module.def("_reduce_axis", [](nb::handle lo, nb::handle hi, std::string name) {
    return reduce_axis(to_expr(lo), to_expr(hi), std::move(name));
  });
}

}  // namespace texc::python
