// The tensor graph: stages, reducers and gradients.

#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.h"
#include "conversions.h"
#include "numpy_arrays.h"
#include "texc/elementwise.h"
#include "texc/gradient.h"
#include "texc/recurrence.h"
#include "texc/sizes.h"
#include "texc/tensor.h"

namespace texc::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;
using Tensors = std::vector<Tensor>;
using Exprs = std::vector<Expr>;

/// An extent that is a constant comes as a Python integer.
nb::tuple shape_of(const Tensor& tensor) {
  nb::list extents;
  for (const Expr& extent : tensor.shape()) {
    const std::optional<std::int64_t> value = to_integer(extent);
    extents.append(value ? nb::cast(*value) : nb::cast(Expr(extent)));
  }
  return nb::tuple(extents);
}

std::string describe(const Tensor& tensor) {
  std::string extents;
  for (const Expr& extent : tensor.shape()) {
    extents += (extents.empty() ? "" : ", ") + to_string(extent);
  }
  return "<texc.Tensor " + tensor.name() + ": " + std::string(to_string(tensor.dtype())) + "[" +
         extents + "]>";
}

Expr element_of(const Tensor& tensor, nb::handle indices) { return tensor(to_exprs(indices)); }

void bind_tensor_class(nb::module_& module) {
  nb::class_<Tensor> tensor(
      module, "Tensor",
      "A placeholder, a constant or a stage's result. `A[i, j]` reads an element.");
  tensor.def(nb::init<Tensor>())
      .def_prop_ro("name", &Tensor::name, "What messages and schedules call it.")
      .def_prop_ro(
          "dtype", [](const Tensor& t) { return to_string(t.dtype()); },
          "The name of its elements' type.")
      .def_prop_ro("shape", shape_of, "Its extents; a constant one is an int.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of its dimensions.")
      .def("same_as", &Tensor::same_as, "other"_a,
           "Whether both are the same result of the same stage.")
      .def("__hash__",
           [](const Tensor& t) { return std::hash<const void*>()(t.stage().get()) + t.output(); })
      .def("_become", [](Tensor& t, const Tensor& other) { t = other; })
      .def("__call__", [](const Tensor& t, const nb::args& at) { return element_of(t, at); })
      .def("__repr__", describe);
  bind_tensor_operators(module, tensor);
}

void bind_reducers(nb::module_& module) {
  nb::class_<Reducer>(module, "_Reducer")
      .def(
          "__call__",
          [](const Reducer& reducer, nb::handle values, std::vector<Axis> axes, nb::handle where) {
            return reducer(to_exprs(values), std::move(axes), to_optional_expr(where));
          },
          "values"_a, "axes"_a, "where"_a.none());
  for (const auto& [name, reducer] : {std::pair("_sum", sum),
                                      {"_prod", prod},
                                      {"_min", min},
                                      {"_max", max},
                                      {"_any", any},
                                      {"_all", all}}) {
    module.attr(name) = nb::cast(Reducer(reducer));
  }

  module.def("_comm_reducer", [](std::function<Exprs(Exprs, Exprs)> combine,
                                 std::function<Exprs(Names)> identity, std::string name,
                                 bool commutative) {
    const auto identity_for = [identity = std::move(identity)](const std::vector<DType>& dtypes) {
      Names names;
      for (const DType dtype : dtypes) names.emplace_back(to_string(dtype));
      return identity(names);
    };
    return comm_reducer(std::move(combine), identity_for, {std::move(name), commutative});
  });

  for (const auto& [name, function] : {std::pair("_argmin", &argmin), {"_argmax", &argmax}}) {
    module.def(
        name,
        [f = function](nb::handle value, const Axis& axis, nb::handle where) {
          return f(to_expr(value), axis, to_optional_expr(where));
        },
        "expr"_a, "axis"_a, "where"_a.none());
  }
}

/// The graph may let go of `function` on any thread, which nanobind's `std::function` allows for.
HostFunction on_numpy_arrays(std::function<void(nb::handle, nb::handle)> function) {
  return [function = std::move(function)](List<View> inputs, List<View> outputs) {
    const nb::gil_scoped_acquire locked;
    const auto arrays_of = [](const std::vector<Array>& own) {
      nb::list arrays;
      for (const Array& array : own) arrays.append(to_numpy(array, std::make_unique<Array>(array)));
      return arrays;
    };
    // Python may keep what it is given, if only in a traceback, and scratch memory does not last.
    std::vector<Array> operands;
    std::vector<Array> results;
    for (const View& input : inputs) operands.push_back(Array::copy_of(input));
    for (const View& output : outputs) results.emplace_back(output.dtype(), output.shape());
    function(arrays_of(operands), arrays_of(results));
    for (std::size_t i = 0; i < results.size(); ++i) {
      std::copy_n(static_cast<const std::byte*>(results[i].data()),
                  results[i].size() * size_of(results[i].dtype()),
                  static_cast<std::byte*>(outputs[i].data()));
    }
  };
}

void bind_stages(nb::module_& module) {
  const nb::call_guard<AtCaller> located;
  module.def(
      "_placeholder",
      [](nb::handle shape, nb::handle dtype, std::string name) {
        return placeholder(to_exprs(shape), to_dtype(dtype), std::move(name));
      },
      located);
  module.def(
      "_constant",
      [](nb::handle data, std::string name) {
        return constant(Array::copy_of(view_of(data)), std::move(name));
      },
      located);
  module.def(
      "_compute",
      [](const std::vector<Axis>& axes, nb::handle values, Names names) {
        return compute(axes, to_exprs(values), std::move(names));
      },
      located);
  module.def(
      "_elementwise",
      [](const Tensors& operands, const std::function<Expr(const Exprs&)>& function,
         std::string name) { return elementwise(operands, function, std::move(name)); },
      located);
  module.def(
      "_scatter",
      [](const Tensors& initial, const std::vector<Axis>& domain, nb::handle index,
         nb::handle values, const Reducer& reducer, Names names, nb::handle where) {
        return scatter(initial, to_exprs(index), to_exprs(values), domain, reducer,
                       std::move(names), to_optional_expr(where));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), located);
  module.def(
      "_scan",
      [](const std::vector<Axis>& axes, const Axis& along, nb::handle values,
         const Reducer& reducer,
         Names names) { return scan(axes, to_exprs(values), along, reducer, std::move(names)); },
      located);
  module.def(
      "_scan_steps",
      [](const Tensors& initial, const Tensors& updates, const Tensors& states, Names names) {
        return scan(initial, updates, states, std::move(names));
      },
      located);
  module.def(
      "_state",
      [](nb::handle shape, nb::handle dtype, std::string name) {
        return state(to_exprs(shape), to_dtype(dtype), std::move(name));
      },
      located);
  module.def(
      "_recurrence",
      [](const Tensors& states, const Tensors& definitions) {
        return recurrence(states, definitions);
      },
      located);
  module.def(
      "size_from",
      [](nb::handle value, std::string name) { return size_from(to_expr(value), std::move(name)); },
      "value"_a, "name"_a = "count", located,
      "A size that the program computes, such as a count, for the shapes of later stages.");
  module.def(
      "require",
      [](const Tensor& x, nb::handle condition, const std::string& message, nb::handle values) {
        return require(x, to_expr(condition), message, to_exprs(values));
      },
      "x"_a, "condition"_a, "message"_a, "values"_a = nb::tuple(), located,
      "x, in a program whose sizes must meet `condition`. Each {} in `message` shows a value.");
  module.def("_in_place", in_place, located);
  module.def(
      "_extern",
      [](const Tensors& inputs, const Tensors& outputs,
         std::function<void(nb::handle, nb::handle)> function) {
        return extern_stage(inputs, outputs, on_numpy_arrays(std::move(function)));
      },
      located);
  module.def("_gradient", gradient, located);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  bind_tensor_class(module);
  bind_reducers(module);
  bind_stages(module);
}

}  // namespace texc::python
