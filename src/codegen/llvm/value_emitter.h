#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "codegen/llvm/function_builder.h"

namespace texc::codegen {

/// Emits the expressions of one function, and remembers each value for as long as it holds.
/// Whatever reads memory lasts through a run of stores to other memory, so that the steps of an
/// unrolled loop share what they have in common.
class ValueEmitter {
 public:
  using Value = llvm::Value;

  explicit ValueEmitter(FunctionBuilder& builder) : b_(builder) {}

  Value* value(const Expr& e);
  /// The address of a contiguous access, or the offsets of any other, which may be of 32 bits.
  Value* locate(const Expr& access);

  bool knows(const Expr& e) const { return values_.contains(e); }
  void remember(const Expr& e, Value* known);
  /// Whether a store to this buffer may change a remembered value.
  bool has_read(const ir::BufferPtr& buffer) const;
  void forget_reads();
  /// Runs `f`, which emits code that does not dominate what follows.
  void in_scope(const std::function<void()>& f);
  /// Leaves the function with a failure where `condition` holds, after `explain`.
  void fail_if(Value* condition, const std::function<void()>& explain);

 private:
  Value* compute(const Expr& e);
  std::vector<Value*> values_of(const std::vector<Expr>& list);
  Value* choice(const Expr& condition, const Expr& if_true, const Expr& if_false);
  bool is_lazy(const Expr& e);
  Value* checked_index(const Expr& e);
  Value* address(const ir::BufferPtr& buffer, const Expr& offset);
  Value* load(const Expr& e);

  FunctionBuilder& b_;
  ir::ExprMap<Value*> values_;
  std::vector<Expr> learned_;  ///< The keys of `values_`, in order.
  std::vector<Expr> reads_;    ///< Those that read memory.
  std::unordered_set<const ir::Buffer*> memories_read_;
  ir::ExprMap<bool> calls_library_;
};

}  // namespace texc::codegen
