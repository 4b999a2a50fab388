#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "conversions.h"
#include "operands.h"
#include "texc/maths.h"
#include "texc/reduce.h"
#include "texc/sizes.h"
#include "texc/tensor.h"

namespace texc::python {
namespace {

using namespace nb::literals;

template <typename... Operands>
struct Named {
  const char* name;
  Expr (*function)(const Operands&...);
  const char* summary = nullptr;
};
using Exprs = std::vector<Expr>;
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

/// A Python operator: its method, without the underscores, and the name of its stage.
struct Infix {
  std::string method;
  Binary operation;
};

/// Each is bound as `__method__` and as `__rmethod__`.
const auto arithmetic = std::to_array<Infix>({
    {"add", {"add", &texc::operator+}},
    {"sub", {"subtract", &texc::operator-}},
    {"mul", {"multiply", &texc::operator*}},
    {"truediv", {"divide", &texc::operator/}},
    {"floordiv", {"floor_divide", floordiv}},
    {"mod", {"mod", &texc::operator%}},
    {"pow", {"pow", pow}},
    {"and", {"both", both}},
    {"or", {"either", either}},
    {"xor", {"xor", &texc::operator^}},
    {"lshift", {"shift_left", &texc::operator<<}},
    {"rshift", {"shift_right", &texc::operator>>}},
});

const auto comparisons = std::to_array<Infix>({
    {"ne", {"not_equal", &texc::operator!=}},
    {"lt", {"less", (&texc::operator<)}},
    {"le", {"less_equal", &texc::operator<=}},
    {"gt", {"greater", (&texc::operator>)}},
    {"ge", {"greater_equal", &texc::operator>=}},
});

nb::object apply(const Unary& f, nb::handle x) {
  return evaluate({f.name, [&](const Exprs& e) { return f.function(e[0]); }}, {x});
}

/// As arrays do, and unlike expressions, tensors of integers divide in `float32`.
Expr true_quotient(const Expr& a, const Expr& b) {
  const auto is_whole = [](const Expr& e) { return is_integer(e.dtype()) || e.dtype() == Bool; };
  return is_whole(a) && is_whole(b) ? cast(a, Float32) / cast(b, Float32) : a / b;
}

nb::object apply(Binary f, nb::handle a, nb::handle b) {
  if (std::string_view(f.name) == "divide" &&
      (nb::isinstance<Tensor>(a) || nb::isinstance<Tensor>(b)))
    f.function = true_quotient;
  return evaluate({f.name, [&](const Exprs& e) { return f.function(e[0], e[1]); }}, {a, b});
}

/// The same, but within a `jit` function a size and a float give a number, as they do in Python.
nb::object apply_infix(const Infix& infix, nb::handle a, nb::handle b) {
  const auto is_index = [](nb::handle x) {
    return nb::isinstance<Expr>(x) && nb::cast<const Expr&>(x).dtype() == Int64;
  };
  if (is_index(a) || is_index(b)) {
    nb::object number = nb::module_::import_("texc._numbers").attr("of_sizes")(infix.method, a, b);
    if (!number.is_none()) return number;
  }
  return apply(infix.operation, a, b);
}

template <typename T>
void bind_python_operators(nb::class_<T>& type) {
  for (const Infix& infix : arithmetic) {
    type.def(("__" + infix.method + "__").c_str(),
             [&infix](nb::handle a, nb::handle b) { return apply_infix(infix, a, b); });
    type.def(("__r" + infix.method + "__").c_str(),
             [&infix](nb::handle b, nb::handle a) { return apply_infix(infix, a, b); });
  }
  for (const Infix& infix : comparisons) {
    type.def(("__" + infix.method + "__").c_str(),
             [&infix](nb::handle a, nb::handle b) { return apply(infix.operation, a, b); },
             nb::is_operator());
  }
  type.def("__neg__", [](nb::handle x) { return apply(Unary{"negative", &texc::operator- }, x); })
      .def("__pos__", [](const T& x) { return x; })
      .def("__abs__", [](nb::handle x) { return apply(Unary{"abs", abs}, x); })
      .def("__invert__", [](nb::handle x) { return apply(Unary{"invert", inverse}, x); });
  // NumPy's scalars then leave `np.float32(2) * e` to this class.
  type.attr("__array_ufunc__") = nb::none();
}

nb::object cast_to(nb::handle x, nb::handle dtype) {
  return evaluate({"cast", [&](const Exprs& e) { return cast(e[0], to_dtype(dtype)); }}, {x});
}

/// `n == n` and `A == A`. They alone have a truth value, so that shapes compare, and a `var` or a
/// tensor can be a dict's key.
struct Identity : Expr {};
struct TensorIdentity : Tensor {};

nb::object equality(nb::handle a, nb::handle b) {
  nb::object equal = apply({"equal", &texc::operator==}, a, b);
  if (nb::isinstance<Expr>(a) && nb::isinstance<Expr>(b)) {
    const auto& e = nb::cast<const Expr&>(a);
    if (e.same_as(nb::cast<const Expr&>(b)) && is_integer(e.dtype()))
      return nb::cast(Identity{nb::cast<Expr>(equal)});
  } else if (nb::isinstance<Tensor>(a) && nb::isinstance<Tensor>(b) &&
             nb::cast<const Tensor&>(a).same_as(nb::cast<const Tensor&>(b))) {
    return nb::cast(TensorIdentity{nb::cast<Tensor>(equal)});
  }
  return equal;
}

[[noreturn]] void refuse_as_bool(const Expr& e) {
  demand_value(e);
  throw Error("the expression " + to_string(e) +
                  " is not a Python bool: its value is known only when the kernel runs",
              "for `if`, write select(condition, a, b); for `and`, `or` and `not`, write &, | and "
              "~; for Python's min and max, write minimum and maximum");
}

[[noreturn]] void refuse_as_number(const Expr& e) {
  demand_value(e);
  throw Error("the expression " + to_string(e) +
                  " is not a Python number: its value is known only when the kernel runs",
              "for a loop over range(), reduce over a reduce_axis; to convert, write "
              "astype(dtype); for the functions of `math`, use texc's");
}

void bind_expr_class(nb::module_& module) {
  nb::class_<Expr> expr(module, "Expr", "A scalar expression, which Python's operators combine.");
  expr.def_prop_ro(
          "dtype", [](const Expr& e) { return to_string(e.dtype()); }, "The name of its type.")
      .def("astype", cast_to, "dtype"_a, "The same as `cast`.")
      .def("same_as", &Expr::same_as, "other"_a, "Whether both are the same expression.")
      .def("__repr__", [](const Expr& e) { return to_string(e); })
      .def("__eq__", equality, nb::is_operator())
      .def("__hash__", [](const Expr& e) { return std::hash<const void*>()(e.operator->()); })
      .def("__bool__", refuse_as_bool)
      .def("__index__", refuse_as_number);
  bind_python_operators(expr);

  nb::class_<Identity, Expr>(module, "_Identity").def("__bool__", [](nb::handle) { return true; });
  nb::class_<Axis, Expr>(module, "Axis", "A variable with its range, `lo <= axis < hi`.")
      .def_prop_ro("lo", &Axis::lo, nb::rv_policy::copy, "Its first value.")
      .def_prop_ro("hi", &Axis::hi, nb::rv_policy::copy, "The value after its last.")
      .def_prop_ro(
          "var", [](const Axis& axis) -> Expr { return axis; }, "The axis as a plain expression.");
}

}  // namespace

void bind_tensor_operators(nb::module_& module, nb::class_<Tensor>& tensor) {
  tensor.def("__eq__", equality, nb::is_operator())
      .def("astype", cast_to, "dtype"_a, "The same as `cast`.");
  bind_python_operators(tensor);
  nb::class_<TensorIdentity, Tensor>(module, "_TensorIdentity").def("__bool__", [](nb::handle) {
    return true;
  });
}

void bind_expressions(nb::module_& module) {
  bind_expr_class(module);
  for (const Unary& f : unary_functions) {
    module.def(f.name, [f](nb::handle x) { return apply(f, x); }, f.summary);
  }
  for (const Binary& f : binary_functions) {
    module.def(f.name, [f](nb::handle a, nb::handle b) { return apply(f, a, b); }, f.summary);
  }
  for (const char* name : {"select", "Select", "if_then_else", "where"}) {
    module.def(
        name,
        [](nb::handle condition, nb::handle a, nb::handle b) {
          const auto choose = [](const Exprs& e) { return select(e[0], e[1], e[2]); };
          return evaluate({"select", choose, 1}, {condition, a, b});
        },
        "condition"_a, "true_value"_a, "false_value"_a,
        "Only the chosen side is evaluated: the other may read out of range.");
  }
  module.def(
      "clamp",
      [](nb::handle x, nb::handle low, nb::handle high) {
        const auto bound = [](const Exprs& e) { return clamp(e[0], e[1], e[2]); };
        return evaluate({"clamp", bound}, {x, low, high});
      },
      "x"_a, "low"_a, "high"_a, "minimum(maximum(x, low), high).");
  module.def("cast", cast_to, "x"_a, "dtype"_a,
             "x in another type. Integers wrap; a float truncates and saturates to one.");
  module.def(
      "bitcast",
      [](nb::handle x, nb::handle dtype) {
        const auto reinterpret = [&](const Exprs& e) { return bitcast(e[0], to_dtype(dtype)); };
        return evaluate({"bitcast", reinterpret}, {x});
      },
      "x"_a, "dtype"_a, "The bits of x, as another type of the same size.");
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
  module.def("_sizes_of", sizes_of);
  module.def("_has_free_axes", is_open_expr);
  module.def("_axis", [](nb::handle extent, std::string name) {
    return axis(to_expr(extent), std::move(name));
  });
  module.def("_reduce_axis", [](nb::handle lo, nb::handle hi, std::string name) {
    return reduce_axis(to_expr(lo), to_expr(hi), std::move(name));
  });
}

}  // namespace texc::python
