#pragma once

// After scheduling, a program is a sequence of *fused groups*: nests that are computed whole, each
// with all that is attached to it or inlined into it. A module has a function for each group, and
// groups that differ only in their names and buffers share one:
//
//     for i: T[i] = exp(X[i])         function 0(A; B): for i: B[i] = exp(A[i])
//     for i: Y[i] = exp(T[i])   ->    entry: call 0(X; T); call 0(T; Y)

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "ir/statement.h"
#include "texc/view.h"

namespace texc::lowering {

struct Module {
  /// It checks sizes, chooses a version, allocates, frees and calls.
  ir::Function entry;
  /// A function's inputs are the buffers that it only reads, and its outputs those that it writes.
  /// A call lists them in that order.
  std::vector<ir::Function> functions;
};

/// The position in `Module::functions` of what `call` runs, if it is there.
inline std::optional<std::size_t> function_of(const ir::CallFunction& call) {
  const auto* function = std::get_if<ir::FunctionId>(&call.callee);
  return function != nullptr ? std::optional(function->number) : std::nullopt;
}

/// Calls `f` on the statements of each version of the schedule. `body` is as `build_loops` leaves
/// it, or is a module's entry.
void for_each_version(ir::Block& body, const std::function<void(ir::Block&)>& f);
/// Whether a statement of a version is a fused group, or the call that has replaced one.
bool is_group(const ir::Statement& statement);
/// Calls `f` on each of those, in all versions.
void for_each_group(ir::Block& body, const std::function<void(ir::Statement&)>& f);

/// The module of a `program` that is as `build_loops` leaves it. Extern stages stay in the entry.
///
/// So does the first launch of each function for a GPU, in each version. It is lowered there, with
/// all that the entry knows of the sizes, and the calls that follow launch the same code.
Module outline_functions(ir::Function program);

/// Where there are very many functions, makes one of all that differ only in numbers and messages.
/// It reads those from new constants, whose values join `constants`.
void merge_similar_functions(Module& module, std::vector<Array>& constants);

/// The check `bounded`, with its message in a buffer. Its first position then loads from that.
inline Expr with_message_in(const Expr& bounded, const ir::BufferPtr& text) {
  std::vector<Expr> operands = bounded->operands;
  operands.insert(operands.begin() + 3, ir::make_load(text, {ir::make_index(0)}));
  return ir::make(ir::Op::Bounded, Int64, std::move(operands));
}

/// Makes runs of a very long entry's calls into further functions, which list all their buffers as
/// outputs.
void bundle_calls(Module& module);

}  // namespace texc::lowering
