#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.h"
#include "conversions.h"
#include "placement.h"
#include "texc/ops.h"

namespace texc::python {
namespace {

using Kind = Operator::Parameter::Kind;

Attribute to_attribute(nb::handle value, bool is_type) {
  if (value.is_none()) return {};
  if (is_type) return to_dtype(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value)) return to_exprs(value);
  return to_expr(value);
}

/// `given` holds pairs of a name and a value. Those with no name count by position.
Attributes to_attributes(std::string_view op, nb::handle given) {
  const std::vector<Operator::Parameter>& declared = find_operator(op).attributes;
  Attributes attributes;
  for (const nb::handle pair : given) {
    auto name = nb::cast<std::string>(pair[0]);
    const auto parameter = name.empty()
                               ? declared.begin() + std::min(attributes.size(), declared.size())
                               : std::ranges::find(declared, name, &Operator::Parameter::name);
    const bool is_type = parameter != declared.end() && parameter->kind == Kind::Type;
    attributes.emplace_back(std::move(name), to_attribute(nb::object(pair[1]), is_type));
  }
  return attributes;
}

}  // namespace

void bind_operators(nb::module_& module) {
  module.def("_operator_names", operator_names);
  module.def("_describe_operator", [](std::string_view name) {
    const Operator& op = find_operator(name);
    return to_string(op) + "\n\n" + op.summary;
  });
  module.def("_operator_inputs", [](std::string_view name) { return find_operator(name).inputs; });
  module.def(
      "_apply_operator",
      [](std::string_view op, const std::vector<Tensor>& inputs, nb::handle attributes,
         const std::vector<std::string>& names) {
        return apply_operator(op, inputs, to_attributes(op, attributes), names);
      },
      nb::call_guard<AtCaller>());
  module.def("_call_operator", [](std::string_view op, nb::handle inputs, nb::handle outputs,
                                  nb::handle attributes, const Placement& placement) {
    const std::vector<View> read = views_of(inputs);
    const std::vector<View> written = views_of(outputs);
    const Attributes settings = to_attributes(op, attributes);
    const Placed placed(placement);
    call_operator(op, read, written, settings);
  });
  module.def("_run_operator", [](std::string_view op, nb::handle inputs, nb::handle attributes,
                                 const Placement& placement) {
    const std::vector<View> read = views_of(inputs);
    const Attributes settings = to_attributes(op, attributes);
    const Placed placed(placement);
    return run_operator(op, read, settings);
  });
}

}  // namespace texc::python
