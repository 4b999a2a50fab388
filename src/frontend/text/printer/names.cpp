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
    const Tensor source = graph.definitions(output);
    const std::optional<Array>& data = source.stage()->data;
    if (!data || is_listed(*data)) tensors_.try_emplace(ir::key_of(source), outputs_.back());
  }
  for (const ir::StagePtr& stage : graph.stages) {
    for (int i = 0; i < std::ssize(stage->outputs); ++i) {
      // A state or an alias goes by the name of the tensor that it stands for.
      const Tensor source = graph.definitions({stage, i});
      std::string& name = tensors_[ir::key_of(source)];
      if (name.empty()) {
        name = claimed_.claim(source.name());
      } else if (stage->data) {
        claimed_.claim(stage->name());  // A constant that is an output is copied from this name.
      }
      tensors_[{stage.get(), i}] = name;
    }
  }
  for (const std::string& name : graph.size_names()) {
    sizes_.claim(name);
    size_names_.emplace(graph.sizes[size_names_.size()], name);
  }
}

std::string Names::of_size(const Expr& size) const {
  const std::string& name = size_names_.at(size);
  return claimed_.taken(name) ? in_quotes(name) : name_of_size(name);
}

bool Names::taken(const std::string& name) const {
  return claimed_.taken(name) || (!is_constant_word(name) && sizes_.taken(name));
}

}  // namespace texc::text
