#include "ir/rebuild.h"

#include <algorithm>

#include "ir/walk.h"

namespace texc::ir {

Stage map_expressions(Stage stage, const std::function<Expr(const Expr&)>& f) {
  for (Axis& axis : stage.axes) axis = Axis(axis, f(axis.lo()), f(axis.hi()));
  stage.where = f(stage.where);
  for (Expr& index : stage.index) index = f(index);
  for (Expr& value : stage.values) value = f(value);
  return stage;
}

void Rebuilder::replace(const Tensor& old, const Tensor& now) {
  wholes_.insert_or_assign(key_of(old), now);
  replace_reads(old, [now](const std::vector<Expr>& indices) { return now(indices); });
}

void Rebuilder::replace_reads(const Tensor& old, Reader reader) {
  readers_.insert_or_assign(key_of(old), std::move(reader));
}

void Rebuilder::keep(const StagePtr& stage) {
  const auto replaced = [&](const Tensor& input) { return readers_.contains(key_of(input)); };
  if (std::ranges::none_of(stage->inputs(), replaced)) return;
  for (const Tensor& now : define(updated(*stage))) replace({stage, now.output()}, now);
}

Tensor Rebuilder::operator[](const Tensor& old) const {
  const auto found = wholes_.find(key_of(old));
  return found == wholes_.end() ? old : found->second;
}

Stage Rebuilder::updated(const Stage& stage) const {
  Rewriter reads([&](const Expr& e) {
    if (e->op != Op::Read) return e;
    const auto reader = readers_.find(key_of(tensor_of(e)));
    return reader == readers_.end() ? e : reader->second(e->operands);
  });
  Stage result = map_expressions(stage, std::ref(reads));
  for (Tensor& operand : result.operands) operand = (*this)[operand];
  return result;
}

Graph Rebuilder::updated(const Graph& graph) const {
  const auto all = [&](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) tensor = (*this)[tensor];
    return tensors;
  };
  ExprMap<Tensor> sources = graph.computed_sizes;
  for (auto& [size, source] : sources) source = (*this)[source];
  Graph result(all(graph.inputs), all(graph.outputs), std::move(sources));
  result.sizes = graph.sizes;
  return result;
}

}  // namespace texc::ir
