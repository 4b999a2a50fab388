#include "measure/sizes.h"

#include "base/diagnostics.h"

namespace texc::measure {

std::vector<std::string> size_names(const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs) {
  const ir::Graph graph(inputs, outputs);
  std::vector<std::string> names;
  names.reserve(graph.sizes.size());
  for (const Expr& size : graph.sizes) {
    if (!ir::is_computed_size(size)) names.push_back(ir::name_of(size));
  }
  return names;
}

ir::Substituter size_substituter(const ir::Graph& graph, const Sizes& sizes) {
  ir::Substitution values;
  for (const Expr& size : graph.sizes) {
    if (ir::is_computed_size(size)) continue;
    const auto found = sizes.find(ir::name_of(size));
    if (found == sizes.end()) fail("no value is given for the size {}", ir::name_of(size));
    values[size] = ir::make_index(found->second);
  }
  return ir::Substituter(std::move(values));
}

std::vector<std::int64_t> concrete_shape(const Tensor& tensor, ir::Substituter& with_sizes) {
  std::vector<std::int64_t> shape;
  for (const Expr& extent : tensor.shape()) {
    const std::optional<std::int64_t> value = to_integer(with_sizes(extent));
    if (!value || *value < 0) {
      throw Error(fmt::format("with these sizes, the extent {} of {} is {}", to_string(extent),
                              tensor.name(), value ? "negative" : "too large"),
                  {}, tensor.stage()->location);
    }
    shape.push_back(*value);
  }
  return shape;
}

Sizes sizes_beyond_shapes(const Program& program, Sizes sizes) {
  for (const std::vector<Tensor>* arguments : {&program.inputs, &program.outputs}) {
    for (const Tensor& argument : *arguments) {
      for (const Expr& extent : argument.shape()) {
        if (extent->op == ir::Op::Var) sizes.erase(ir::name_of(extent));
      }
    }
  }
  return sizes;
}

}  // namespace texc::measure
