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
  const char* summary = nullptr;
};
using Unary = Named<Expr>;
using Binary = Named<Expr, Expr>;

constexpr auto unary_functions = std::to_array<Unary>({
    {"abs", abs, "The magnitude; real for a complex number."},
    {"sign", sign, "-1, 0 or 1; NaN stays NaN."},
    {"isnan", isnan, "Whether x is NaN."},
    {"isinf", isinf, "Whether x is infinite."},
    {"isfinite", isfinite, "Whether x is neither NaN nor infinite."},
    {"floor", floor, "x rounded down, in its own type."},
    {"ceil", ceil, "x rounded up, in its own type."},
    {"round", round, "x rounded to the nearest whole number; a tie goes to the even one."},
    {"trunc", trunc, "x rounded towards zero, in its own type."},
    {"sqrt", sqrt, "The square root."},
    {"rsqrt", rsqrt, "1 / sqrt(x)."},
    {"exp", exp, "e to the power x."},
    {"exp2", exp2, "2 to the power x."},
    {"expm1", expm1, "exp(x) - 1, accurate near 0."},
    {"log", log, "The natural logarithm."},
    {"log2", log2, "The logarithm to base 2."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "log(1 + x), accurate near 0."},
    {"sin", sin, "The sine of x radians."},
    {"cos", cos, "The cosine of x radians."},
    {"tan", tan, "The tangent of x radians."},
    {"asin", asin, "The inverse sine, in radians."},
    {"acos", acos, "The inverse cosine, in radians."},
    {"atan", atan, "The inverse tangent, in radians."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"erf", erf, "The error function."},
    {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
    {"real", real, "The real part; a real number is its own."},
    {"imag", imag, "The imaginary part."},
    {"conj", conj, "The complex conjugate."},
    {"popcount", popcount, "The number of bits that are set in an integer."},
    {"stop_gradient", stop_gradient, "x itself, but no gradient flows through it."},
});

constexpr auto binary_functions = std::to_array<Binary>({
    {"minimum", minimum, "The lesser of two values; NaN if either is."},
    {"maximum", maximum, "The greater of two values; NaN if either is."},
    {"atan2", atan2, "The angle of the point (b, a), in radians."},
    {"fmod", fmod, "The remainder of a / b, with the sign of a."},
    {"pow", pow, "a ** b. For an integer a, b must be a constant that is not negative."},
    {"power", pow, "TVM's name for pow."},
    {"complex", complex, "The complex number a + bj."},
    {"random_bits", random_bits, "64 random bits, for the seed a and the index b."},
    {"random_uniform", random_uniform,
     "A random float32 in [0, 1), for the seed a and the index b."},
    {"random_normal", random_normal, "A standard normal float32, for the seed a and the index b."},
    {"floordiv", floordiv, "a // b: it rounds down, and an integer by zero gives 0."},
    {"floormod", &texc::operator%, "a % b: it has the sign of b, and an integer by zero gives 0."},
    {"indexdiv", floordiv, "TVM's name for floordiv."},
    {"indexmod", &texc::operator%, "TVM's name for floormod."},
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
                  " is not a Python bool: its value is known only when the kernel runs",
              "for `if`, write select(condition, a, b); for `and`, `or` and `not`, write &, | and "
              "~; for Python's min and max, write minimum and maximum");
}

[[noreturn]] void refuse_as_number(const Expr& e) {
  throw Error("the expression " + to_string(e) +
                  " is not a Python number: its value is known only when the kernel runs",
              "for a loop over range(), reduce over a reduce_axis; to convert, write "
              "astype(dtype); for the functions of `math`, use texc's");
}

void bind_expr_class(nb::module_& module) {
  nb::class_<Expr> expr(module, "Expr", "A scalar expression, which Python's operators combine.");
  expr.def_prop_ro(
          "dtype", [](const Expr& e) { return to_string(e.dtype()); }, "The name of its type.")
      .def(
          "astype", [](const Expr& e, nb::handle to) { return cast(e, to_dtype(to)); }, "dtype"_a,
          "The same as `cast`.")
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
  for (const auto& [name, function, summary] : arithmetic) {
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
      .def_prop_ro("lo", &Axis::lo, nb::rv_policy::copy, "Its first value.")
      .def_prop_ro("hi", &Axis::hi, nb::rv_policy::copy, "The value after its last.")
      .def_prop_ro(
          "var", [](const Axis& axis) -> Expr { return axis; }, "The axis as a plain expression.");
}

}  // namespace

void bind_expressions(nb::module_& module) {
  bind_expr_class(module);
  for (const Unary& f : unary_functions) {
    module.def(f.name, [f](nb::handle x) { return f.function(to_expr(x)); }, f.summary);
  }
  for (const Binary& f : binary_functions) {
    module.def(
        f.name, [f](nb::handle a, nb::handle b) { return f.function(to_expr(a), to_expr(b)); },
        f.summary);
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
      "x"_a, "low"_a, "high"_a, "minimum(maximum(x, low), high).");
  module.def(
      "cast", [](nb::handle x, nb::handle dtype) { return cast(to_expr(x), to_dtype(dtype)); },
      "x"_a, "dtype"_a,
      "x in another type. Integers wrap; a float truncates and saturates to one.");
  module.def(
      "bitcast",
      [](nb::handle x, nb::handle dtype) { return bitcast(to_expr(x), to_dtype(dtype)); }, "x"_a,
      "dtype"_a, "The bits of x, as another type of the same size.");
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
