#include "measure/sizes.h"

#include "base/diagnostics.h"
#include "ir/sizes.h"

namespace texc::measure {
namespace {

std::vector<std::string> names_to_give(const ir::Graph& graph) {
  const std::vector<std::string> all = graph.size_names();
  std::vector<std::string> names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!ir::is_computed_size(graph.sizes[i])) names.push_back(all[i]);
  }
  return names;
}

}  // namespace

std::vector<std::string> size_names(const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs) {
  return names_to_give(ir::Graph(inputs, outputs));
}

ir::Substituter size_substituter(const ir::Graph& graph, const Sizes& sizes) {
  for (const std::string& name : names_to_give(graph)) {
    if (!sizes.contains(name)) fail("no value is given for the size {}", name);
  }
  return ir::Substituter(ir::given_sizes(graph, sizes));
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
