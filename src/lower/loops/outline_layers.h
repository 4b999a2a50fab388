#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/statement.h"
#include "texc/view.h"

namespace texc::lowering {

/// A program in which each nest that is computed whole, with all that is computed inside it, is a
/// function: a *layer*. Layers are compiled apart, and nests that differ only in their names and in
/// which buffers they use share one.
struct Layers {
  /// It only checks sizes, allocates, frees and calls.
  ir::Function entry;
  /// A layer's inputs are the buffers that it only reads, and its outputs those that it writes. A
  /// call lists them in that order.
  std::vector<ir::Function> functions;
};

/// The layer that `call` runs, unless it runs an extern stage.
inline std::optional<std::size_t> layer_of(const ir::CallFunction& call) {
  const auto* function = std::get_if<ir::FunctionId>(&call.callee);
  return function != nullptr ? std::optional(function->number) : std::nullopt;
}

/// `program` is as `build_loops` leaves it, with each nest still a single statement.
Layers outline_layers(const ir::Function& program);

/// Where there are very many layers, gives one to all that differ only in numbers and messages
/// (share_layers.cpp). It reads those from new constants, whose values join `constants`.
void share_layers(Layers& program, std::vector<Array>& constants);

/// The check `bounded`, with its message in a buffer. Its first position then loads from that.
inline Expr with_message_in(const Expr& bounded, const ir::BufferPtr& text) {
  std::vector<Expr> operands = bounded->operands;
  operands.insert(operands.begin() + 3, ir::make_load(text, {ir::make_index(0)}));
  return ir::make(ir::Op::Bounded, Int64, std::move(operands));
}

/// Makes runs of a very long entry's calls into further layers, which list all their buffers as
/// outputs (bundle_calls.cpp).
void bundle_calls(Layers& program);

}  // namespace texc::lowering
