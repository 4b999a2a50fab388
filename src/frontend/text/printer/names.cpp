#include "frontend/text/printer/names.h"

#include "base/quoting.h"
#include "frontend/text/printer/numbers.h"

namespace texc::text {

Names::Names(const ir::Graph& graph) {
  for (const char* word : {"and", "or", "not"}) claimed_.claim(word);
  for (const Tensor& input : graph.inputs) {
    tensors_[ir::key_of(input)] = claimed_.claim(input.name());
  }
  for (const Tensor& output : graph.outputs) {
    outputs_.push_back(claimed_.claim(output.name()));
    const std::optional<Array>& data = output.stage()->data;
    if (!data || is_listed(*data)) tensors_.try_emplace(ir::key_of(output), outputs_.back());
  }
  for (const ir::StagePtr& stage : graph.stages) {
    for (int i = 0; i < std::ssize(stage->outputs); ++i) {
      std::string& name = tensors_[{stage.get(), i}];
      if (name.empty()) {
        name = claimed_.claim(stage->outputs[i].name);
      } else if (stage->data) {
        claimed_.claim(stage->name());  // A constant that is an output is copied from this name.
      }
    }
  }
  for (const Expr& size : graph.sizes) sizes_.claim(ir::name_of(size));
}

std::string Names::of_size(const Expr& size) const {
  const std::string& name = ir::name_of(size);
  return claimed_.taken(name) ? in_quotes(name) : name_of_size(name);
}

bool Names::taken(const std::string& name) const {
  return claimed_.taken(name) || (!is_constant_word(name) && sizes_.taken(name));
}

}  // namespace texc::text
