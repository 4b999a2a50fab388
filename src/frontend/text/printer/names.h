#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/unique_names.h"
#include "ir/graph.h"
#include "ir/tensor_key.h"

namespace texc::text {

/// What the text of a program calls its tensors and sizes. A tensor gets the name by which a
/// schedule knows it, so names are claimed in the order of schedule/import/import.cpp.
class Names {
 public:
  explicit Names(const ir::Graph& graph);

  const std::string& of(const Tensor& tensor) const { return tensors_.at(ir::key_of(tensor)); }
  /// It is in quotes if a tensor has the name too, or if it is no identifier.
  std::string of_size(const Expr& size) const;
  /// One for each output. It differs from its tensor's name where that is an input of the text,
  /// or an earlier output.
  const std::vector<std::string>& outputs() const { return outputs_; }

  /// Whether a tensor or a size has this name.
  bool taken(const std::string& name) const;

 private:
  UniqueNames claimed_;
  std::map<ir::TensorKey, std::string> tensors_;
  std::vector<std::string> outputs_;
  UniqueNames sizes_;
  ir::ExprMap<std::string> size_names_;
};

}  // namespace texc::text
