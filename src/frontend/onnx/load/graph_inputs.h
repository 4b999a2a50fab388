#pragma once

#include <map>
#include <set>
#include <string>

#include "frontend/onnx/format/model.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

/// A model's inputs, as the caller's arguments and sizes settle them.
class GraphInputs {
 public:
  /// Throws if the options name an input or a size that the model lacks.
  GraphInputs(const Model& model, const OnnxOptions& options);

  /// For each input in order, other than those with a default.
  const std::vector<Tensor>& placeholders() const { return placeholders_; }
  /// Whether the tensor is one of those, and the caller has given an array for it.
  bool has_argument_for(const Tensor& input) const;
  /// A copy of the argument for this input, if there is one. It must have the type and shape of
  /// `like`, where that has a constant extent.
  std::optional<Array> argument_for(const Tensor& like) const;

 private:
  Tensor declare(const ValueInfo& input);
  Expr size_for(const std::string& name, std::optional<std::int64_t> given);

  const OnnxOptions& options_;
  std::vector<Tensor> placeholders_;
  std::map<std::string, Expr> sizes_;
  /// The names that the model itself gives to sizes.
  std::set<std::string> declared_sizes_;
};

}  // namespace texc::onnx_io
