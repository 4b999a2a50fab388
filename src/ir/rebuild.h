#pragma once

#include <functional>
#include <map>
#include <vector>

#include "ir/graph.h"
#include "ir/tensor_key.h"

namespace texc::ir {

/// `stage` with `f` applied to each expression that it evaluates. Its shape stays as it is.
Stage map_expressions(Stage stage, const std::function<Expr(const Expr&)>& f);

/// Makes a graph like another, with some tensors replaced. Go through the stages producers first,
/// and for each either replace its results or `keep` it.
class Rebuilder {
 public:
  using Reader = std::function<Expr(const std::vector<Expr>& indices)>;

  void replace(const Tensor& old, const Tensor& now);
  /// Replaces only the reads of `old`, by expressions of the same type.
  void replace_reads(const Tensor& old, Reader reader);
  /// Carries `stage` over. It is defined again only if it uses something that was replaced.
  void keep(const StagePtr& stage);

  /// What stands for `old` as a whole.
  Tensor operator[](const Tensor& old) const;
  /// A copy of `stage` that uses the replacements.
  Stage updated(const Stage& stage) const;
  /// `graph` over the replacements. It keeps its sizes, even those that nothing uses any more.
  Graph updated(const Graph& graph) const;

 private:
  std::map<TensorKey, Tensor> wholes_;
  std::map<TensorKey, Reader> readers_;
};

}  // namespace texc::ir
